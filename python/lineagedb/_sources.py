"""From paths, events and data frames to what the store reads."""

from __future__ import annotations

import csv
import io
import json
import math
import os
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any, get_args

from ._errors import BadRequestError, InvalidInputError, IoError
from ._keywords import instant
from ._types import Catalog, Path

Source = tuple[str, str | None, bytes | None]
"""A path or a name, a format, and the contents unless they are at that path."""


def sources_of(data: Any, format: str | None, name: str | None = None) -> list[Source]:
    if isinstance(data, str | os.PathLike):
        return [(os.fspath(data), format, None)]
    if isinstance(data, bytes) or callable(getattr(data, "read", None)):
        return [of_contents(data, format, name)]
    in_rows = "queries" if format == "queries" else "csv"
    is_catalog = format in get_args(Catalog)
    if (table := table_of(data)) is not None:
        if is_catalog:
            return [(name or "the table", format, as_json(dict(zip(table[0], row, strict=True)) for row in table[1]))]
        return [(name or "the table", in_rows, as_csv(*table))]
    if not isinstance(data, Iterable) or isinstance(data, Mapping):
        advice = (
            "`collect` it first"
            if hasattr(data, "collect")
            else "give paths, bytes, a file or a data frame, or use `record`"
        )
        raise BadRequestError(f"cannot load a {type(data).__name__}; {advice}")
    items = list(data)
    if not all(isinstance(it, Mapping) for it in items):
        return [source for it in items for source in sources_of(it, format, name)]
    if is_catalog:
        return [(name or "the rows", format, as_json(items))]
    if items and "eventTime" in items[0]:
        return [(name or "the events", "json", "\n".join(map(event_text, items)).encode())]
    headings = list(dict.fromkeys(key for row in items for key in row))
    if not items and format is None:
        headings = ["source", "target"]
    return [(name or "the rows", in_rows, as_csv(headings, ([row.get(it) for it in headings] for row in items)))]


def of_contents(data: Any, format: str | None, name: str | None) -> Source:
    own = getattr(data, "name", None)
    name = name or (own if isinstance(own, str) else None)
    if name is None and format == "sql":
        raise BadRequestError("give the SQL a `name`; it is that of its job, and a later text of that name replaces it")
    by_name = next((it for it in ("csv", "tsv") if (name or "").lower().endswith(f".{it}")), "json")
    contents = data if isinstance(data, bytes) else data.read()
    return name or "the data", format or by_name, contents.encode() if isinstance(contents, str) else contents


def table_of(frame: Any) -> tuple[list[str], Iterable[Iterable[Any]]] | None:
    """The columns and the rows of a frame of Polars, pandas or Arrow, or of DuckDB's or any other cursor."""
    if hasattr(frame, "iter_rows"):
        return frame.columns, frame.iter_rows()
    if hasattr(type(frame), "fetchall"):
        return [it[0] for it in frame.description], frame.fetchall()
    if hasattr(frame, "itertuples"):
        return list(frame.columns), frame.astype(object).where(frame.notna(), None).itertuples(index=False)
    if hasattr(frame, "column_names"):
        return frame.column_names, zip(*(it.to_pylist() for it in frame.columns), strict=True)
    return None


def as_csv(headings: list[str], rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(headings)
    writer.writerows(map(cell, headings, row) for row in rows)
    return text.getvalue().encode()


def as_json(rows: Iterable[Mapping[str, Any]]) -> bytes:
    """A warehouse's rows have arrays and structs, which pandas holds in arrays of its own."""

    def plain(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: plain(it) for key, it in value.items()}
        is_list = isinstance(value, Iterable) and not isinstance(value, str | bytes)
        return list(map(plain, value)) if is_list else cell("", value)

    return json.dumps(list(map(plain, rows)), default=str).encode()


def cell(heading: str, value: Any) -> Any:
    if isinstance(value, Mapping | list | tuple | set):
        raise InvalidInputError(f"{heading} holds a {type(value).__name__}; a cell is a name, a time or a word")
    # These are how pandas writes a missing value.
    if isinstance(value, float) and math.isnan(value) or type(value).__name__ in ("NaTType", "NAType"):
        return None
    return instant(value) if isinstance(value, date) else value


def event_texts(events: Iterable[Any]) -> list[str]:
    """Each may be an event, or several."""
    is_one = (str, bytes, Mapping)
    return [
        event_text(it)
        for given in events
        for it in (given if isinstance(given, Iterable) and not isinstance(given, is_one) else [given])
    ]


def event_text(event: Any) -> str:
    if isinstance(event, str | bytes):
        return event if isinstance(event, str) else event.decode()
    if isinstance(event, Mapping):
        return json.dumps(dict(event), default=lambda it: instant(it) if isinstance(it, date) else str(it))
    if not type(event).__module__.startswith("openlineage."):
        raise InvalidInputError(
            f"a {type(event).__name__} is no event; give a dict, JSON, or one of openlineage-python's"
        )
    from openlineage.client.serde import Serde

    return str(Serde.to_json(event))


def rules_text(rules: Path | None) -> str | None:
    """Rules are given as their TOML, or as the path of that."""
    if (
        rules is None
        or isinstance(rules, str)
        and (not rules or "\n" in rules or "=" in rules and not os.path.exists(rules))
    ):
        return rules
    try:
        with open(rules, encoding="utf-8-sig") as file:
            return file.read()
    except (OSError, UnicodeDecodeError) as error:
        raise IoError(f"cannot read {os.fspath(rules)}: {error}") from error
