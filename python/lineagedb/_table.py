"""An answer's rows as typed columns."""

from __future__ import annotations

import json
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from typing import Any, NamedTuple

Row = dict[str, Any]

NODE = {"kind": "text", "namespace": "text", "name": "text", "column": "text"}
ENDS = {f"{end}_{part}": "text" for end in ("source", "target") for part in NODE}
SHAPES: dict[str, tuple[str, dict[str, str]]] = {
    "downstream": ("nodes", NODE | {"depth": "int"}),
    "upstream": ("nodes", NODE | {"depth": "int"}),
    "top": ("nodes", NODE | {"downstream": "int"}),
    "taint": ("nodes", NODE | {"status": "text", "since": "time"}),
    **dict.fromkeys(["between", "select", "path", "diff", "search"], ("nodes", NODE)),
    "trace": ("nodes", NODE | {"depth": "int", "run_id": "text", "run_job_name": "text", "run_state": "text"}),
    "why": ("suspects", {"code": "text", "node_name": "text", "text": "text", "time": "time", "owners": "texts"}),
    "history": ("changes", {"time": "time", "gained": "bool"} | ENDS),
    "edges": ("edges", ENDS | {"label": "text", "by": "json", "properties": "json"}),
    "annotate": ("properties", {"key": "text", "value": "text", "source": "text"}),
    "wait": ("changes", ENDS | {"label": "text", "before": "json", "after": "json"}),
    "run-diff": ("changes", {"what": "text", "before": "text", "after": "text"}),
    "log": ("commits", {"id": "int", "time": "time"}),
    "runs": ("runs", {"id": "text", "job_name": "text", "state": "text", "started": "time", "ended": "time"}),
    "events": ("events", {"commits": "json", "sources": "texts"}),
    "show": ("schema", {"name": "text", "type": "text", "description": "text"}),
    "doctor": ("findings", {"code": "text", "text": "text", "remedy": "text"}),
    "check": ("violations", {"rule": "text", "message": "text"}),
    "sql": ("columns", dict.fromkeys(["source_table", "source_column", "target_table", "target_column"], "text")),
    **dict.fromkeys(
        ["overrides", "link", "unlink", "retire", "alias", "split", "clean", "revoke"], ("overrides", {"id": "int"})
    ),
}
"""For each operation, the key that has its rows, and the columns that it has even with no rows."""
TIMES = ("time", "since", "started", "ended", "last_seen", "arrival", "departure", "first_change", "last_change")
EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


class Column(NamedTuple):
    name: str
    kind: str
    values: list[Any]


def rows_of(operation: str, data: Row) -> list[Row]:
    """An answer that lists nothing is one row."""
    key = SHAPES.get(operation, ("", {}))[0]
    rows: list[Row] | None = data.get(key, data.get("nodes") if key else None)
    return [{name: it for name, it in data.items() if name != "notes"}] if rows is None else rows


def flat_rows_of(operation: str, data: Row) -> list[Row]:
    """The rows of a table. A trace has one for each write of its start and its nodes, or for a node that has none."""
    rows = rows_of(operation, data)
    if operation != "trace":
        return rows
    writes: dict[tuple[str, str, str], list[Row]] = {}
    for is_sure, key in (True, "writes"), (False, "possible"):
        for write in data.get(key, ()):
            run = {name: it for name, it in write["run"].items() if name not in ("inputs", "outputs")}
            writes.setdefault(identity(write["dataset"]), []).append({"run": run, "run_is_sure": is_sure})
    rows = [{"depth": 0, **data["start"]}, *rows]
    return [row | write for row in rows for write in writes.get(identity(row), [{}])]


def identity(node: Row) -> tuple[str, str, str]:
    return node["kind"], node["namespace"], node["name"]


def cells(row: Row, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in row.items():
        if isinstance(value, dict) and not name.endswith("facets"):
            yield from cells(value, f"{prefix}{name}_")
        else:
            yield prefix + name, value


def columns_of(operation: str, rows: list[Row]) -> list[Column]:
    flat = [dict(cells(row)) for row in rows]
    usual = SHAPES.get(operation, ("", {}))[1]
    if flat and not usual.keys() & flat[0].keys():
        usual = {}
    names = dict.fromkeys([*usual, *(name for row in flat for name, value in row.items() if value is not None)])
    return [column(name, usual.get(name), [row.get(name) for row in flat]) for name in names]


def column(name: str, kind: str | None, values: list[Any]) -> Column:
    types = {type(it) for it in values if it is not None}
    if kind == "time" or kind is None and types == {str} and name.endswith(TIMES):
        return Column(name, "time", [it and parsed(it) for it in values])
    if kind == "json":
        return Column(name, "text", [it if it is None else json.dumps(it) for it in values])
    if kind is not None:
        return Column(name, kind, values)
    for fitting, allowed in ("bool", {bool}), ("int", {int}), ("float", {int, float}), ("text", {str}):
        if types <= allowed:
            return Column(name, fitting, values)
    if types == {list} and all(isinstance(it, str) for items in values for it in items or ()):
        return Column(name, "texts", values)
    return column(name, "json", values)


def parsed(text: str) -> datetime:
    whole, _, fraction = text.removesuffix("Z").partition(".")
    return datetime.fromisoformat(whole).replace(microsecond=int(fraction.ljust(6, "0")), tzinfo=timezone.utc)


def for_arrow(columns: list[Column]) -> list[tuple[str, str, list[Any]]]:
    def micros(times: list[datetime | None]) -> list[int | None]:
        return [None if it is None else (it - EPOCH) // timedelta(microseconds=1) for it in times]

    return [(name, kind, micros(values) if kind == "time" else values) for name, kind, values in columns]
