//! The threads of one handle write in the order in which they asked.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

#[derive(Default)]
pub(super) struct Turns {
    line: Mutex<Line>,
    moved: Condvar,
}

#[derive(Default)]
struct Line {
    /// The first has the turn.
    tickets: VecDeque<u64>,
    last: u64,
}

/// A place in the line, which is given up when this is dropped.
pub(super) struct Turn {
    turns: Arc<Turns>,
    ticket: u64,
}

impl Turns {
    /// Nothing if the turn has not come within `patience`.
    pub fn take(self: &Arc<Self>, patience: Duration) -> Option<Turn> {
        let mut line = self.line.lock();
        line.last += 1;
        let ticket = line.last;
        line.tickets.push_back(ticket);
        self.moved.wait_while_for(&mut line, |line| line.tickets[0] != ticket, patience);
        let has_come = line.tickets[0] == ticket;
        drop(line);
        let turn = Turn { turns: self.clone(), ticket };
        has_come.then_some(turn)
    }

    /// How many threads have the turn or wait for it.
    pub fn wanted(&self) -> usize {
        self.line.lock().tickets.len()
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.turns.line.lock().tickets.retain(|&ticket| ticket != self.ticket);
        self.turns.moved.notify_all();
    }
}
