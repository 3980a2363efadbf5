//! The JSON Schema of each type that serializes by hand.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};

use super::edge::Label;
use super::facet::Facet;
use super::node::{Node, NodeRef};
use super::time::{Interval, Sides, Time};

macro_rules! serializes_as {
    ($($type:ty => $like:ty,)+) => {$(
        impl JsonSchema for $type {
            fn inline_schema() -> bool {
                <$like>::inline_schema()
            }

            fn schema_name() -> Cow<'static, str> {
                <$like>::schema_name()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                <$like>::json_schema(generator)
            }
        }
    )+};
}

serializes_as! {
    Facet => serde_json::Value,
    Interval => Sides,
    Label => String,
    Node => NodeRef<'static>,
    Time => String,
}
