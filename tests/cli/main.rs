//! The binary, driven as a user drives it.

mod catalogs;
mod check;
mod columns;
mod datahub;
mod dbt;
mod docs;
mod edge_lists;
mod events;
mod gate;
mod incidents;
mod limits;
mod names;
mod notes;
mod output;
mod overrides;
mod processes;
mod recorded;
mod replacement;
mod retention;
mod rights;
mod runs;
mod sandbox;
mod served_events;
mod server;
mod sql;
mod time;
