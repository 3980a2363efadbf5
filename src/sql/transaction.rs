//! The statements that begin and end transactions, and what a rollback undoes.

/// A savepoint goes by a hash of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Transaction {
    Begin,
    /// From now on, each that ends begins another.
    Manual,
    Savepoint(u64),
    Release(u64),
    Commit,
    /// To the savepoint, if there is one of that name. The transaction then goes on.
    Rollback(Option<u64>),
}

/// Those of one transaction, each with how many writes came before it.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Savepoints(Vec<(u64, usize)>);

impl Savepoints {
    pub fn set(&mut self, name: u64, writes: usize) {
        self.0.push((name, writes));
    }

    /// Says whether none is left.
    pub fn release(&mut self, name: u64) -> bool {
        self.0.truncate(self.0.iter().rposition(|it| it.0 == name).unwrap_or(self.0.len()));
        self.0.is_empty()
    }

    /// How many writes are left. `None` if the whole transaction is rolled back.
    pub fn roll_back(&mut self, name: Option<u64>) -> Option<usize> {
        let at = self.0.iter().rposition(|it| Some(it.0) == name);
        self.0.truncate(at.map_or(0, |at| at + 1));
        self.0.last().map(|it| it.1)
    }
}
