//! From a query string, or from keywords, to the JSON of a request.
//!
//! A query string has only text, and may repeat a key. A keyword may give one value for a list. The request's schema says
//! what each value should be.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Error, Result, words};

/// The parameters of one request.
pub struct Parameters {
    /// The schema of each, by name.
    pub schemas: Map<String, Value>,
    pub required: Vec<String>,
    /// What the request does.
    pub summary: Value,
    /// Those that the route sets itself.
    fixed: Map<String, Value>,
}

impl Parameters {
    pub fn of<T: JsonSchema>(fixed: &[(&str, &str)]) -> Self {
        let mut generator =
            SchemaGenerator::new(SchemaSettings::default().with(|it| it.inline_subschemas = true));
        let schema = T::json_schema(&mut generator).to_value();
        let fixed = Map::from_iter(fixed.iter().map(|&(name, value)| (name.into(), value.into())));
        let mut schemas = schema["properties"].as_object().cloned().unwrap_or_default();
        schemas.retain(|name, _| !fixed.contains_key(name));
        let is_required = |name: &&String| {
            schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == *name))
        };
        let required = schemas.keys().filter(is_required).cloned().collect();
        Self { schemas, required, summary: schema["description"].clone(), fixed }
    }

    pub fn read_pairs(&self, pairs: &[(String, String)]) -> Result<Value> {
        let mut request = Map::new();
        for (key, text) in pairs {
            let name = key.replace('-', "_");
            // How the command line prints a list. Programs may send it, though it changes nothing here.
            if name == "tree" && self.schemas.contains_key("edges") {
                continue;
            }
            let (schema, refuse) =
                (self.schema(&name)?, |fault| Error::bad_request(format!("`{name}`: {fault}")));
            if is(schema, "array") {
                let values = request.entry(&name).or_insert(Value::Array(Vec::new()));
                let value = typed(text, &schema["items"]).map_err(refuse)?;
                values.as_array_mut().into_iter().for_each(|values| values.push(value.clone()));
            } else if request.insert(name.clone(), typed(text, schema).map_err(refuse)?).is_some() {
                return Err(refuse("give it only once"));
            }
        }
        self.read_keywords(request)
    }

    /// A null is a keyword that is not given.
    pub fn read_keywords(&self, keywords: Map<String, Value>) -> Result<Value> {
        let mut request = self.fixed.clone();
        for (name, value) in keywords {
            let value = match (self.schema(&name)?, value) {
                (_, Value::Null) => continue,
                (schema, value) if is(schema, "array") && !value.is_array() => vec![value].into(),
                (_, Value::Number(commit)) if name == "known_at" => commit.to_string().into(),
                (_, value) => value,
            };
            request.insert(name, value);
        }
        match self.required.iter().find(|name| !request.contains_key(*name)) {
            Some(name) => Err(Error::bad_request(format!("the parameter {name:?} is missing"))),
            None => Ok(request.into()),
        }
    }

    /// The keywords of a request that are set, and that its route does not set itself.
    pub fn keywords(&self, request: Value) -> Map<String, Value> {
        let Value::Object(mut keywords) = request else { return Map::new() };
        keywords.retain(|name, value| !self.fixed.contains_key(name) && !value.is_null() && *value != false);
        keywords
    }

    fn schema(&self, name: &str) -> Result<&Value> {
        self.schemas.get(name).ok_or_else(|| {
            let known = words::join(self.schemas.keys());
            Error::bad_request(format!("there is no parameter {name:?}; the parameters are [{known}]"))
        })
    }
}

/// A request from its JSON, with an error that names the setting at fault.
pub fn typed_request<T: DeserializeOwned>(request: Value) -> Result<T> {
    serde_path_to_error::deserialize(request).map_err(|cause| Error::bad_request(cause.to_string()))
}

/// An optional value has two types, of which one is null.
fn is(schema: &Value, name: &str) -> bool {
    schema["type"] == name || schema["type"][0] == name
}

fn typed(text: &str, schema: &Value) -> Result<Value, &'static str> {
    if is(schema, "boolean") {
        // A key with no value is a switch that is on.
        (if text.is_empty() { "true" } else { text })
            .parse()
            .map(Value::Bool)
            .map_err(|_| "write true or false")
    } else if is(schema, "integer") {
        let number: u128 = text.parse().map_err(|_| "write a whole number")?;
        Ok(usize::try_from(number).unwrap_or(usize::MAX).into())
    } else if is(schema, "number") {
        text.parse::<f64>().ok().filter(|it| it.is_finite()).map(Value::from).ok_or("write a number")
    } else {
        Ok(text.into())
    }
}
