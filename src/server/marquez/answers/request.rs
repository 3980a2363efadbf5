//! A request's parameters, and why it may fail.

use std::collections::BTreeMap;

use lineagedb::graph::Paging;
use lineagedb::{Cancel, Time};

use super::Outcome;

#[derive(Debug)]
pub enum Failure {
    Store(lineagedb::Error),
    /// With a status.
    Refused(u16, String),
}

impl From<lineagedb::Error> for Failure {
    fn from(error: lineagedb::Error) -> Self {
        Self::Store(error)
    }
}

impl Failure {
    pub(super) fn bad(message: impl Into<String>) -> Self {
        Self::Refused(400, message.into())
    }

    pub(super) fn missing(what: impl std::fmt::Display) -> Self {
        Self::Refused(404, format!("there is no {what}"))
    }
}

/// As with Marquez, a parameter that is empty is left out, and one that is not known is passed over.
pub struct Request {
    /// The parts of the path, by name.
    pub path: BTreeMap<String, String>,
    pub query: Vec<(String, String)>,
    pub body: Vec<u8>,
    pub now: Time,
    pub cancel: Cancel,
    /// The most items in an answer.
    pub most: usize,
}

/// A part of a list, by position.
#[derive(Clone, Copy)]
pub(super) struct Slice {
    pub offset: usize,
    pub limit: usize,
}

impl Slice {
    pub fn paging(self) -> Paging {
        Paging::of(self.limit).skip(self.offset)
    }

    pub fn of<T>(self, all: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
        all.into_iter().skip(self.offset).take(self.limit)
    }
}

impl Request {
    pub(super) fn part(&self, name: &str) -> Option<&str> {
        self.path.get(name).map(String::as_str)
    }

    pub(super) fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.query.iter().filter(move |it| it.0 == name && !it.1.is_empty()).map(|it| it.1.as_str())
    }

    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    pub(super) fn count(&self, name: &str, default: usize) -> Outcome<usize> {
        let Some(text) = self.text(name) else { return Ok(default) };
        text.parse().map_err(|_| Failure::bad(format!("{name}: {text:?} is not a count")))
    }

    pub(super) fn time(&self, name: &str) -> Outcome<Option<Time>> {
        let time = self.text(name).map(|text| Time::parse_relative(text, self.now)).transpose();
        time.map_err(|error| Failure::bad(format!("{name}: {error}")))
    }

    /// What goes with the one of some words that a parameter has, in any case.
    pub(super) fn choice<T: Copy>(&self, name: &str, words: &[(&str, T)]) -> Outcome<Option<T>> {
        self.text(name).map(|text| chosen(name, text, words)).transpose()
    }

    /// A limit past the server's is refused, as a shorter page would look like the last.
    pub(super) fn slice(&self, default: usize) -> Outcome<Slice> {
        let limit = self.count("limit", default.min(self.most))?;
        if limit > self.most {
            return Err(Failure::bad(format!("limit: no page here has more than {}", self.most)));
        }
        Ok(Slice { offset: self.count("offset", 0)?, limit })
    }
}

pub(super) fn chosen<T: Copy>(name: &str, text: &str, words: &[(&str, T)]) -> Outcome<T> {
    let found = words.iter().find(|it| it.0.eq_ignore_ascii_case(text)).map(|it| it.1);
    found.ok_or_else(|| {
        let words = Vec::from_iter(words.iter().map(|it| it.0)).join(", ");
        Failure::bad(format!("{name}: {text:?} is not one of {words}"))
    })
}
