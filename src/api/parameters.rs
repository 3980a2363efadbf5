//! What the doors know of a request: the name, the meaning and the kind of each of its parameters.
//!
//! The macro `request!` lists them, from the types of the fields. A door gathers [`Keywords`] in its own way, and
//! [`Request::read`] makes the typed request of those.

#![allow(missing_docs, reason = "it is public only for the Python package")]

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::{Schema, json_schema};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::check::Rules;
use crate::formats::Layout;
use crate::{Direction, Error, Kind, Naming, Result, words};

/// The values that a request is given, by name.
pub type Keywords = Map<String, Value>;

pub trait Request: Sized {
    fn parameters() -> Parameters;

    /// # Errors
    /// If a value is missing or malformed. The message names it.
    fn read(keywords: &Keywords) -> Result<Self>;
}

pub struct Parameters {
    /// What the request does.
    pub about: &'static str,
    /// In the order of their declaration.
    pub list: Vec<Parameter>,
}

pub struct Parameter {
    pub name: &'static str,
    pub about: &'static str,
    pub place: Place,
    pub holds: Holds,
    /// Whether it takes any number of such values.
    pub is_list: bool,
    /// What stands for the value in a command's help, if neither its kind nor its name will do.
    pub label: Option<&'static str>,
}

/// How a command or a method is given a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// By position.
    Required,
    /// By position, after those that are required.
    Optional,
    Keyword,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    Switch,
    Count,
    Seconds,
    Text,
    OneOf(&'static [&'static str]),
    Path,
    Time,
    Window,
    Age,
    /// The number of a commit, or a time.
    Commit,
    /// `NAMESPACE=AGE`.
    Horizon,
    /// Lists of text, by name.
    Lists,
}

impl Parameters {
    pub(crate) fn new(about: &'static str) -> Self {
        Self { about: about.trim(), list: Vec::new() }
    }

    /// For a door that sets these itself.
    #[must_use]
    pub fn without(mut self, names: &[&str]) -> Self {
        self.list.retain(|it| !names.contains(&it.name));
        self
    }

    fn named(&self, name: &str) -> Result<&Parameter> {
        self.list.iter().find(|it| it.name == name).ok_or_else(|| {
            let known = words::join(self.list.iter().map(|it| it.name));
            Error::bad_request(format!("there is no parameter {name:?}; the parameters are [{known}]"))
        })
    }

    /// Reads a query string, which has only text, and repeats the key of a list.
    ///
    /// # Errors
    /// As for [`check`](Self::check), and if a value is malformed.
    pub fn read_pairs(&self, pairs: &[(String, String)]) -> Result<Keywords> {
        let mut keywords = Keywords::new();
        for (key, text) in pairs {
            let parameter = self.named(&key.replace('-', "_"))?;
            let refuse = |fault| Error::bad_request(format!("`{}`: {fault}", parameter.name));
            let value = parameter.holds.read(text).map_err(refuse)?;
            match keywords.get_mut(parameter.name) {
                Some(Value::Array(values)) => values.push(value),
                Some(_) => return Err(refuse("give it only once")),
                None if parameter.is_list => _ = keywords.insert(parameter.name.into(), vec![value].into()),
                None => _ = keywords.insert(parameter.name.into(), value),
            }
        }
        self.check(keywords)
    }

    /// Brings keywords to their plain form. A null is not given, and one value stands for a list of it.
    ///
    /// # Errors
    /// If one is unknown or missing.
    pub fn check(&self, given: Keywords) -> Result<Keywords> {
        let mut keywords = Keywords::new();
        for (name, value) in given {
            let parameter = self.named(&name)?;
            let value = match value {
                Value::Null => continue,
                Value::Number(commit) if parameter.holds == Holds::Commit => commit.to_string().into(),
                one if parameter.is_list && !one.is_array() => vec![one].into(),
                other => other,
            };
            keywords.insert(name, value);
        }
        match self.list.iter().find(|it| it.place == Place::Required && !keywords.contains_key(it.name)) {
            Some(parameter) => Err(missing(parameter.name)),
            None => Ok(keywords),
        }
    }

    /// That of the request as a JSON object.
    pub fn schema(&self) -> Schema {
        let mut properties = Map::new();
        let mut required = Vec::new();
        for parameter in &self.list {
            let mut schema = parameter.schema();
            schema["description"] = parameter.about.into();
            properties.insert(parameter.name.into(), schema);
            if parameter.place == Place::Required {
                required.push(parameter.name);
            }
        }
        json_schema!({ "description": self.about, "type": "object", "properties": properties, "required": required })
    }
}

impl Parameter {
    /// That of its value.
    pub fn schema(&self) -> Value {
        let one = match self.holds {
            Holds::Switch => json!({ "type": "boolean" }),
            Holds::Count => json!({ "type": "integer", "minimum": 0 }),
            Holds::Seconds => json!({ "type": "number" }),
            Holds::OneOf(words) => json!({ "type": "string", "enum": words }),
            Holds::Lists => {
                json!({ "type": "object", "additionalProperties": { "type": "array", "items": { "type": "string" } } })
            }
            _ => json!({ "type": "string" }),
        };
        if self.is_list { json!({ "type": "array", "items": one }) } else { one }
    }
}

impl Holds {
    /// The value that some text stands for.
    pub(crate) fn read(self, text: &str) -> Result<Value, &'static str> {
        match self {
            // A key with no value is a switch that is on.
            Self::Switch if text.is_empty() => Ok(true.into()),
            Self::Switch => text.parse().map(Value::Bool).map_err(|_| "write true or false"),
            Self::Count => {
                let number: u128 = text.parse().map_err(|_| "write a whole number")?;
                Ok(usize::try_from(number).unwrap_or(usize::MAX).into())
            }
            Self::Seconds => match text.parse::<f64>() {
                Ok(number) if number.is_finite() => Ok(number.into()),
                _ => Err("write a number"),
            },
            Self::Path if text.is_empty() => Err("give a path"),
            _ => Ok(text.into()),
        }
    }
}

fn missing(name: &str) -> Error {
    Error::bad_request(format!("the parameter {name:?} is missing"))
}

/// A field as it is declared.
pub(crate) struct Field {
    name: &'static str,
    about: &'static str,
    place: Place,
    holds: Option<Holds>,
    label: Option<&'static str>,
}

impl Field {
    pub fn new(name: &'static str, about: &'static str, place: Place) -> Self {
        Self { name, about: about.trim(), place, holds: None, label: None }
    }

    pub fn holding(self, holds: Holds) -> Self {
        Self { holds: Some(holds), ..self }
    }

    pub fn labelled(self, label: &'static str) -> Self {
        Self { label: Some(label), ..self }
    }
}

/// The type of a field: one parameter, or a part with several.
pub(crate) trait Setting: Sized {
    fn declare(field: Field, all: &mut Parameters);

    fn find(name: &str, keywords: &Keywords) -> Result<Option<Self>>;
}

pub(crate) fn required<T: Setting>(name: &str, keywords: &Keywords) -> Result<T> {
    T::find(name, keywords)?.ok_or_else(|| missing(name))
}

pub(crate) fn optional<T: Setting + Default>(name: &str, keywords: &Keywords) -> Result<T> {
    T::find(name, keywords).map(Option::unwrap_or_default)
}

/// The type of one parameter.
pub(crate) trait Single: DeserializeOwned {
    const HOLDS: Holds;
    const IS_LIST: bool = false;
}

impl<T: Single> Setting for T {
    fn declare(Field { name, about, place, holds, label }: Field, all: &mut Parameters) {
        all.list.push(Parameter {
            name,
            about,
            place,
            holds: holds.unwrap_or(T::HOLDS),
            is_list: T::IS_LIST,
            label,
        });
    }

    fn find(name: &str, keywords: &Keywords) -> Result<Option<Self>> {
        let read = keywords.get(name).map(T::deserialize).transpose();
        read.map_err(|cause| Error::bad_request(format!("`{name}`: {cause}")))
    }
}

impl<T: Single> Single for Option<T> {
    const HOLDS: Holds = T::HOLDS;
}

impl<T: Single> Single for Vec<T> {
    const HOLDS: Holds = T::HOLDS;
    const IS_LIST: bool = true;
}

macro_rules! singles {
    ($($type:ty => $holds:expr,)+) => {$(
        impl Single for $type {
            const HOLDS: Holds = $holds;
        }
    )+};
}

singles! {
    bool => Holds::Switch,
    u32 => Holds::Count,
    u64 => Holds::Count,
    usize => Holds::Count,
    f64 => Holds::Seconds,
    String => Holds::Text,
    Rules => Holds::Text,
    Naming => Holds::Text,
    PathBuf => Holds::Path,
    Direction => Holds::OneOf(&["downstream", "upstream"]),
    Kind => Holds::OneOf(&["dataset", "job", "column"]),
    Layout => Holds::OneOf(&["parquet", "csv", "neo4j", "datahub"]),
    BTreeMap<String, Vec<String>> => Holds::Lists,
}
