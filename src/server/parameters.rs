//! From a query string to a typed request.
//!
//! A query string has only text, and may repeat a key. The request's schema says what each value should be.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::refusal::Refusal;
use crate::words;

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

    pub fn read<T: DeserializeOwned>(&self, pairs: &[(String, String)]) -> Result<T, Refusal> {
        let mut request = self.fixed.clone();
        for (key, text) in pairs {
            let name = key.replace('-', "_");
            let Some(schema) = self.schemas.get(&name) else {
                // How the command line prints a list. Programs may send it, though it changes nothing here.
                if name == "tree" && self.schemas.contains_key("edges") {
                    continue;
                }
                let known = words::join(self.schemas.keys());
                return Err(Refusal::bad(format!("there is no parameter {key:?}; this route has [{known}]")));
            };
            let refuse = |fault| Refusal::bad(format!("`{name}`: {fault}"));
            if is(schema, "array") {
                let values = request.entry(&name).or_insert(Value::Array(Vec::new()));
                let value = typed(text, &schema["items"]).map_err(refuse)?;
                values.as_array_mut().into_iter().for_each(|values| values.push(value.clone()));
            } else if request.insert(name.clone(), typed(text, schema).map_err(refuse)?).is_some() {
                return Err(refuse("give it only once"));
            }
        }
        if let Some(name) = self.required.iter().find(|name| !request.contains_key(*name)) {
            return Err(Refusal::bad(format!("the parameter {name:?} is missing")));
        }
        serde_path_to_error::deserialize(Value::Object(request)).map_err(Refusal::bad)
    }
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
    } else {
        Ok(text.into())
    }
}
