//! Plain types with no I/O: time, nodes, edges and the facts that a store is told.

mod commit;
mod description;
mod edge;
mod event;
mod facet;
mod manifest;
mod meaning;
mod node;
mod node_list;
mod overrides;
mod retention;
mod run;
mod sets;
mod time;
mod validation;

pub use commit::{Commit, CommitId};
pub use description::{Field, Tag};
pub use edge::{Direction, Edge, Label};
pub(crate) use event::Subject;
pub use event::{Dataset, Event, EventType, Job};
pub use facet::Facet;
pub use manifest::Manifest;
pub(crate) use manifest::Resource;
pub use meaning::Lifecycle;
pub(crate) use meaning::{Lineage, Meaning};
pub use node::{Kind, Node, NodeId, NodeRef};
pub(crate) use node_list::{NodeIndex, NodeList};
pub use overrides::{Override, OverrideRecord};
pub use retention::{Keep, RetentionPolicy};
pub(crate) use run::seconds;
pub use run::{Access, Run, RunState, RunSummary};
pub(crate) use sets::{make_set, sorted};
pub(crate) use time::TimeSet;
pub use time::{Age, Interval, Time};
