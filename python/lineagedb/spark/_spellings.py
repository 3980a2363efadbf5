"""The names that partitions must know of one another.

How a store lists a table or a column depends on which other spellings of it the store holds. They may come from SQL or
from a manifest, so they are taken from the partitions' tables, and not from the events.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable
from typing import Any

from pyspark import RDD

from ._routing import ANY_TIME, STAND_INS, rules

Row = tuple[str, dict[str, Any]]
"""A table's name, and a row of it."""
Spelling = tuple[str, ...]


def alike(spellings: RDD[Spelling], key: Callable[[Spelling], Hashable]) -> list[Spelling]:
    """Those that share their key with another."""
    groups = spellings.distinct().groupBy(key).values().map(list)
    return sorted(groups.filter(lambda it: len(it) > 1).flatMap(iter).collect())


def of_tables(rows: RDD[Row], naming: str | None) -> list[str]:
    """A dataset event for each name that may be one table with another."""
    named = rows.filter(lambda it: it[0] in ("nodes", "aliases")).values()
    tables = named.filter(lambda it: it.get("kind") != "job" and not it["column"])
    found = alike(tables.map(lambda it: (it["namespace"], it["name"])), lambda it: rules(naming).family(*it))
    return [json.dumps({"eventTime": ANY_TIME, "dataset": {"namespace": it[0], "name": it[1]}}) for it in found]


def of_columns(rows: RDD[Row]) -> list[str]:
    """A job event that reads each column which differs from another in case alone."""
    columns = rows.filter(lambda it: it[0] == "nodes" and it[1]["kind"] == "column").values()
    spellings: RDD[Spelling] = columns.map(lambda it: (it["namespace"], it["name"], it["column"]))
    events = []
    for number, (namespace, name, column) in enumerate(alike(spellings, lambda it: (*it[:2], it[2].lower()))):
        stand_in = {"namespace": STAND_INS, "name": f"column {number}"}
        fields = {"read": {"inputFields": [{"namespace": namespace, "name": name, "field": column}]}}
        outputs = [stand_in | {"facets": {"columnLineage": {"fields": fields}}}]
        events.append(json.dumps({"eventTime": ANY_TIME, "job": stand_in, "outputs": outputs}))
    return events
