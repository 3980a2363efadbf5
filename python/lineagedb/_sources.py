"""From paths, events and data frames to what the store reads."""

from __future__ import annotations

import csv
import io
import json
import os
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

from ._errors import BadRequestError, InvalidInputError, IoError
from ._keywords import Path, instant

Source = tuple[str, str | None, bytes | None]
"""A path or a name, a format, and the contents unless they are at that path."""


def sources_of(data: Any, format: str | None) -> list[Source]:
    if isinstance(data, str | os.PathLike):
        return [(os.fspath(data), format, None)]
    if isinstance(data, bytes | io.IOBase):
        contents = data if isinstance(data, bytes) else data.read()
        name = str(getattr(data, "name", "the data"))
        return [(name, format or "json", contents.encode() if isinstance(contents, str) else contents)]
    if (table := table_of(data)) is not None:
        return [("the table", "queries" if format == "queries" else "csv", as_csv(*table))]
    if not isinstance(data, Iterable) or isinstance(data, Mapping):
        raise BadRequestError(
            f"cannot load a {type(data).__name__}; give paths, bytes, a file or a data frame, or use `record`"
        )
    items = list(data)
    if not items or not all(isinstance(it, Mapping) for it in items):
        return [source for it in items for source in sources_of(it, format)]
    if "eventTime" in items[0]:
        return [("the events", "json", "\n".join(map(event_text, items)).encode())]
    names = list(dict.fromkeys(name for row in items for name in row))
    return [
        (
            "the rows",
            "queries" if format == "queries" else "csv",
            as_csv(names, ([row.get(it) for it in names] for row in items)),
        )
    ]


def table_of(frame: Any) -> tuple[list[str], Iterable[Iterable[Any]]] | None:
    """The columns and the rows of a frame of Polars, DuckDB, pandas or Arrow."""
    if hasattr(frame, "iter_rows"):
        return frame.columns, frame.iter_rows()
    if hasattr(type(frame), "fetchall"):
        return frame.columns, frame.fetchall()
    if hasattr(frame, "itertuples"):
        return list(frame.columns), frame.astype(object).where(frame.notna(), None).itertuples(index=False)
    if hasattr(frame, "column_names"):
        return frame.column_names, zip(*(it.to_pylist() for it in frame.columns), strict=True)
    return None


def as_csv(names: list[str], rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(names)
    writer.writerows([instant(it) if isinstance(it, date) else it for it in row] for row in rows)
    return text.getvalue().encode()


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
