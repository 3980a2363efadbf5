//! Changes to a text, which is copied only if there are any.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

pub(super) struct Edits<'a> {
    text: &'a str,
    /// By where each starts: where it ends, and what takes its place.
    changes: BTreeMap<usize, (usize, String)>,
}

impl<'a> Edits<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, changes: BTreeMap::new() }
    }

    /// This takes the place of an earlier change with the same start.
    pub fn change(&mut self, range: Range<usize>, new: impl AsRef<str>) {
        if self.text[range.clone()] != *new.as_ref() {
            self.changes.insert(range.start, (range.end, new.as_ref().into()));
        }
    }

    pub fn apply(self) -> Cow<'a, str> {
        if self.changes.is_empty() {
            return self.text.into();
        }
        let mut result = String::with_capacity(self.text.len());
        let mut done = 0;
        for (start, (end, new)) in self.changes {
            result.push_str(&self.text[done..start.max(done)]);
            result.push_str(&new);
            done = end.max(done);
        }
        result.push_str(&self.text[done..]);
        result.into()
    }
}

/// Applies a second rule to the result of a first.
pub(super) fn then<'a>(text: Cow<'a, str>, rule: impl FnOnce(&str) -> Cow<'_, str>) -> Cow<'a, str> {
    match rule(&text) {
        Cow::Owned(changed) => changed.into(),
        Cow::Borrowed(_) => text,
    }
}

/// Applies a rule until it changes nothing, as what it takes out of garbled text can change how the rest reads.
pub(super) fn settled(text: &str, rule: impl Fn(&str) -> Cow<'_, str>) -> Cow<'_, str> {
    /// Only text that is made for it needs more, and the cost must stay linear.
    const MAX_ROUNDS: usize = 8;
    let mut text = Cow::Borrowed(text);
    for _ in 0..MAX_ROUNDS {
        let Cow::Owned(changed) = rule(&text) else { break };
        text = changed.into();
    }
    text
}
