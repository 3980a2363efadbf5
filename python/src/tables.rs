//! The tables of an export, as Arrow.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, LargeStringArray, RecordBatch, TimestampMicrosecondArray};
use lineagedb::api::operations::{self, Values};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::arrow;

#[pyclass(frozen, module = "lineagedb._native")]
pub struct Table(RecordBatch);

#[pymethods]
impl Table {
    fn __len__(&self) -> usize {
        self.0.num_rows()
    }

    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        arrow::stream(py, self.0.clone())
    }
}

impl Table {
    pub fn new(table: operations::Table) -> PyResult<(String, Self)> {
        let arrays = table.columns.into_iter().map(|(name, values)| {
            let array: ArrayRef = match values {
                Values::Numbers(numbers) => Arc::new(Int64Array::from(numbers)),
                Values::Texts(texts) => Arc::new(LargeStringArray::from(texts)),
                Values::Times(times) => Arc::new(TimestampMicrosecondArray::from(times).with_timezone("UTC")),
            };
            (name, array)
        });
        Ok((table.name, Self(arrow::batch(arrays)?)))
    }
}
