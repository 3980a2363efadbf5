//! Columns of Python values as an Arrow stream.

use std::sync::Arc;

use arrow_array::builder::{ListBuilder, StringBuilder};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{
    ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, RecordBatchIterator, StringArray,
    TimestampMicrosecondArray,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

/// Each column is its name, its type and its values. A time is microseconds in UTC.
#[pyfunction]
pub fn arrow_stream<'py>(
    py: Python<'py>,
    columns: Vec<(String, String, Bound<'py, PyAny>)>,
) -> PyResult<Bound<'py, PyCapsule>> {
    let arrays = columns.iter().map(|(name, kind, values)| Ok((name, array(kind, values)?)));
    stream(py, batch(arrays.collect::<PyResult<Vec<_>>>()?)?)
}

pub fn batch(arrays: impl IntoIterator<Item = (impl AsRef<str>, ArrayRef)>) -> PyResult<RecordBatch> {
    let nullable = arrays.into_iter().map(|(name, array)| (name, array, true));
    RecordBatch::try_from_iter_with_nullable(nullable)
        .map_err(|cause| PyValueError::new_err(cause.to_string()))
}

pub fn stream(py: Python<'_>, batch: RecordBatch) -> PyResult<Bound<'_, PyCapsule>> {
    let schema = batch.schema();
    let stream = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new([Ok(batch)], schema)));
    PyCapsule::new_with_value(py, stream, c"arrow_array_stream")
}

fn array(kind: &str, values: &Bound<'_, PyAny>) -> PyResult<ArrayRef> {
    Ok(match kind {
        "bool" => Arc::new(BooleanArray::from(values.extract::<Vec<Option<bool>>>()?)),
        "int" => Arc::new(Int64Array::from(values.extract::<Vec<Option<i64>>>()?)),
        "float" => Arc::new(Float64Array::from(values.extract::<Vec<Option<f64>>>()?)),
        "time" => Arc::new(
            TimestampMicrosecondArray::from(values.extract::<Vec<Option<i64>>>()?).with_timezone("UTC"),
        ),
        "texts" => {
            let mut lists = ListBuilder::new(StringBuilder::new());
            lists.extend(values.extract::<Vec<Option<Vec<Option<String>>>>>()?);
            Arc::new(lists.finish())
        }
        _ => Arc::new(StringArray::from(values.extract::<Vec<Option<String>>>()?)),
    })
}
