//! Reading and writing what spans several tables or values, for the writer and for queries alike.

mod arrivals;
mod blobs;
mod events;
mod horizons;
mod look_alikes;
mod name_parts;
mod name_writer;
mod names;
mod naming;
mod observations;
mod overrides;
mod policy;
mod properties;
mod relations;
mod runs;
mod settings;

pub(crate) use blobs::Blobs;
pub(crate) use events::{read_event, read_fact, read_step};
pub(crate) use horizons::Horizons;
pub(crate) use look_alikes::{LONG, keys_of_name, likeness_hash, long_name_hash, look_alike_keys};
pub(crate) use name_parts::{Names, Texts};
pub(crate) use name_writer::NameWriter;
pub(crate) use names::{SCOPE, encode_names, index_block, name_hash, node_hash, read_name_parts, read_names};
pub(crate) use naming::NamingCache;
pub(crate) use overrides::{BY_HAND, Corrections, Span, table_overrides};
pub(crate) use policy::read_policy;
pub(crate) use relations::{Ids, RELATION_BITS, Relations, read_relations, relation_blocks};
pub(crate) use settings::Settings;
