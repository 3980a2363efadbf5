//! Names of columns and aliases, as numbers.

use std::sync::Arc;

use foldhash::HashMap;
use sqlparser::ast::{Expr, Ident, ObjectName, Value};

use crate::sql::{Dialect, budget};

/// Two names match if their keys do. Of several that match, the one that is equal wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Name {
    spelling: u32,
    pub key: Key,
}

/// A name in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key(u32);

impl From<Key> for Name {
    fn from(key: Key) -> Self {
        Self { spelling: key.0, key }
    }
}

pub(super) struct Names {
    dialect: Dialect,
    texts: Vec<Arc<str>>,
    by_text: HashMap<Arc<str>, Name>,
}

impl Names {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, texts: Vec::new(), by_text: HashMap::default() }
    }

    pub fn of(&mut self, text: &str) -> Name {
        budget::spend(budget::of_text(text));
        if let Some(&name) = self.by_text.get(text) {
            return name;
        }
        let lower = text.to_lowercase();
        let key = (lower != text).then(|| self.of(&lower).key);
        let spelling = self.texts.len() as u32;
        let name = Name { spelling, key: key.unwrap_or(Key(spelling)) };
        let text = Arc::<str>::from(text);
        self.texts.push(text.clone());
        self.by_text.insert(text, name);
        name
    }

    pub fn ident(&mut self, ident: &Ident) -> Name {
        self.of(&self.dialect.fold(&ident.value, ident.quote_style.is_some()))
    }

    /// A name that the engine makes up.
    pub fn built_in(&mut self, text: &str) -> Name {
        self.of(&self.dialect.fold(text, false))
    }

    pub fn digest(&self, name: Name) -> u64 {
        let text = &self.texts[name.key.0 as usize];
        if budget::affords(budget::of_text(text)) {
            twox_hash::XxHash3_64::oneshot(text.as_bytes())
        } else {
            0
        }
    }

    pub fn text(&self, name: Name) -> Arc<str> {
        self.texts[name.spelling as usize].clone()
    }
}

pub(super) fn idents(name: &ObjectName) -> impl DoubleEndedIterator<Item = &Ident> {
    name.0.iter().filter_map(|part| part.as_ident())
}

/// A name as the catalog spells it, with each part in quotes so that it is not folded again.
pub(super) fn quoted_name(dotted: &str) -> ObjectName {
    Vec::from_iter(dotted.split('.').map(|it| Ident::with_quote('"', it))).into()
}

/// The last part of a name, in lower case.
pub(super) fn last_word(name: &ObjectName) -> String {
    idents(name).next_back().map(|it| it.value.to_ascii_lowercase()).unwrap_or_default()
}

/// Whether a list of words with spaces between has this one.
pub(super) fn lists(words: &str, word: &str) -> bool {
    words.split(' ').any(|it| it.eq_ignore_ascii_case(word))
}

pub(super) fn string(expr: &Expr) -> Option<&str> {
    let Expr::Value(value) = expr else { return None };
    match &value.value {
        Value::SingleQuotedString(text) | Value::DoubleQuotedString(text) => Some(text),
        _ => None,
    }
}
