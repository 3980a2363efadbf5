//! The native part of the Python package. It carries JSON to and from the library's operations, and all that makes
//! that pleasant is in Python.

mod arrow;
mod errors;
mod handle;
mod inputs;
mod nodes;
mod rules;
mod tables;
mod waiting;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use lineagedb::api::SqlRequest;
    use lineagedb::api::operations::OPERATIONS;
    use lineagedb::api::parameters::Request;
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::arrow::arrow_stream;
    use super::errors::{keywords, raised};
    #[pymodule_export]
    use super::handle::{Handle, note_fork};
    #[pymodule_export]
    use super::nodes::Nodes;
    #[pymodule_export]
    use super::rules::Rules;
    #[pymodule_export]
    use super::tables::Table;

    #[pymodule_export]
    const AS_OF: &str = lineagedb::api::operations::AS_OF;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the command line, and gives its exit status.
    #[pyfunction]
    fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| lineagedb::cli::run(arguments))
    }

    /// The lineage of a script, as JSON.
    #[pyfunction]
    fn sql(py: Python<'_>, request: &str) -> PyResult<String> {
        let keywords = SqlRequest::parameters().check(keywords(request)?).map_err(raised)?;
        let request = SqlRequest::read(&keywords).map_err(raised)?;
        Ok(py.detach(|| serde_json::json!(request.run()).to_string()))
    }

    /// The keywords of each operation.
    #[pyfunction]
    fn operations() -> Vec<(&'static str, Vec<&'static str>)> {
        OPERATIONS.iter().map(|it| (it.name, it.parameters.list.iter().map(|it| it.name).collect())).collect()
    }
}
