"""The tables of an export, in memory."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from . import _native


class Table:
    """One table of an export. pyarrow, Polars and DuckDB take it as it is."""

    def __init__(self, rows: _native.Table) -> None:
        self._rows = rows

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"<lineagedb.Table of {len(self)} rows>"

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._rows.stream()

    def to_polars(self) -> Any:
        import polars

        return polars.DataFrame(self)

    def to_pandas(self) -> Any:
        """It needs pyarrow, whose types keep an id whole in a column that has nulls."""
        import pandas
        import pyarrow

        return pyarrow.table(self).to_pandas(types_mapper=pandas.ArrowDtype)


def in_duckdb(tables: Mapping[str, Table]) -> Any:
    import duckdb

    connection = duckdb.connect()
    connection.execute("SET TimeZone = 'UTC'")
    for name, table in tables.items():
        connection.from_arrow(table).create(f'"{name}"')
    return connection.execute(_native.AS_OF)
