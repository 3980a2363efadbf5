//! An OpenLineage endpoint, a route for each [question and action](crate::api), and the explorer. It is the cargo
//! feature `http`.
//!
//! ```
//! use lineagedb::Store;
//! use lineagedb::server::Server;
//!
//! let lineage = Server::new().token("secret").router(Store::in_memory()?);
//! let app: axum::Router = axum::Router::new().nest("/lineage", lineage);
//! # Ok::<(), lineagedb::Error>(())
//! ```

mod access;
mod admission;
mod connections;
mod datahub;
mod events;
mod explorer;
mod listen;
mod marquez;
#[cfg(feature = "server")]
mod mcp;
mod metrics;
mod openapi;
mod operations;
mod refusal;
mod routes;
mod service;
mod settings;
mod upload;
mod waiting;

/// The version of axum whose `Router` [`Server::router`] gives.
pub use axum;
pub use listen::Listening;
pub use settings::Server;
