//! A slow, literal statement of what the answers mean, and the means to hold a store to it.
//!
//! Data passes one way:
//!
//! 1. [`generate`], [`enrich`], [`plots`] and [`seeded`] make [`facts`], with their [`facets`], [`dbt`] manifests
//!    and [`overrides`].
//! 2. Each event is a [`statement`], and events make [`runs`]. Those, their jobs' [`habits`], their [`renames`], and the
//!    manifests of [`projects`] give [`accounts`], from which [`jobs`] have their claims.
//! 3. [`rules`] adds all other claims, [`aliases`] joins their names, and [`search`] answers questions from those.
//! 4. [`replay`] writes the same facts to a store, and [`check`] compares the two.
//!
//! [`fixed`] says what compaction fixes for good, and [`simulation`] follows data through runs.
//! The model shares no code with the engine, and should stay naive.

pub mod accounts;
pub mod aliases;
pub mod check;
pub mod dbt;
pub mod enrich;
pub mod facets;
pub mod facts;
pub mod fixed;
pub mod generate;
pub mod habits;
pub mod jobs;
pub mod overrides;
pub mod plots;
pub mod projects;
pub mod renames;
pub mod replay;
pub mod rules;
pub mod runs;
pub mod search;
pub mod seeded;
pub mod simulation;
pub mod statement;
