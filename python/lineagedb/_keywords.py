"""The keywords of the methods, and how Python's values become those of a request."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from datetime import date, datetime, timedelta, timezone
from typing import Any, Literal, TypedDict

from ._errors import BadRequestError

Time = str | datetime | date | timedelta
"""Text such as "7 days ago". A date is its midnight, a time with no zone is in UTC, and a length is that long ago."""
Window = str | date | timedelta | tuple[Time | None, Time | None]
"""Text such as "last week". A date is that day, a length ends now, and a pair is from and until, with None for open."""
Age = str | timedelta
Names = str | Iterable[str]
Path = str | os.PathLike[str]
Catalog = Literal["datahub", "snowflake", "databricks", "bigquery", "atlas", "amundsen", "dataplex"]
Format = Literal["json", "csv", "tsv", "dbt", "sql", "queries"] | Catalog


class Known(TypedDict, total=False):
    known_at: int | Time | None


class When(Known, total=False):
    at: Time | None
    during: Window | None
    flow: Window | None


class Follow(When, total=False):
    direct: bool
    stop_at_masking: bool


class ListOptions(TypedDict, total=False):
    kind: Literal["dataset", "job", "column"] | None
    namespace: Names | None
    tag: Names | None
    owner: Names | None
    owners: bool
    limit: int | None
    order: bool
    edges: bool
    dbt: bool


class Between(Follow, ListOptions, total=False):
    pass


class Reach(Between, total=False):
    depth: int | None
    column: Names | None


class Select(When, ListOptions, total=False):
    exclude: Names | None


class Ways(Known, total=False):
    upstream: bool
    downstream: bool


class History(Ways, total=False):
    during: Window | None


class Log(Known, total=False):
    limit: int | None


class Top(Log, total=False):
    at: Time | None


class Show(Known, total=False):
    at: Time | None
    namespace: str | None
    facet: str | None


class Runs(TypedDict, total=False):
    readers: bool
    during: Window | None
    state: Names | None
    facet: Names | None
    outputs: bool
    limit: int | None
    after: str | None
    namespace: str | None


class Trace(TypedDict, total=False):
    partition: str | None
    at: Time | None
    namespace: str | None
    all: bool


class Taint(TypedDict, total=False):
    between: Window | None
    partition: Names | None
    run: Names | None
    at: Time | None
    namespace: str | None
    owners: bool


class Check(When, total=False):
    namespace: str | None
    source: str | None


class Reading(TypedDict, total=False):
    dialect: str | None
    database: str | None
    schema: str | None


class Ingest(Reading, total=False):
    source: str | None
    namespace: str | None
    at: Time | None
    delimiter: str | None
    skip_invalid: bool


class OverrideOptions(TypedDict, total=False):
    note: str
    dry_run: bool


class Alias(OverrideOptions, total=False):
    namespace: str | None


class Link(Alias, total=False):
    from_: Time | None
    to: Time | None
    always: bool


class Clean(Alias, total=False):
    partition: Names | None
    at: Time | None


class Retire(OverrideOptions, total=False):
    unseen_for: Age | None
    at: Time | None


class Unload(TypedDict, total=False):
    at: Time | None
    namespace: str | None
    dry_run: bool


class Compact(TypedDict, total=False):
    before: Time | None
    keep: Age | None
    namespace: Names | Mapping[str, Time] | None
    hold: Names | None
    release: Names | None
    forget_before: Time | None
    archive: Path | None
    no_archive: bool
    dry_run: bool


WINDOWS = {"during", "flow", "between"}
AGES = {"keep", "unseen_for"}


def instant(time: Time) -> str:
    if isinstance(time, timedelta):
        return f"{age(time)} ago"
    if isinstance(time, datetime):
        return (time.astimezone(timezone.utc) if time.tzinfo else time.replace(tzinfo=timezone.utc)).isoformat()
    return str(time)


def age(length: timedelta) -> str:
    if length < timedelta():
        raise BadRequestError(f"a length of time counts back from now, and {length!r} is negative")
    return f"{round(length.total_seconds())} seconds"


def plain(keyword: str, value: Any) -> Any:
    if keyword in WINDOWS and isinstance(value, tuple | list):
        return "..".join("" if it is None else instant(it) for it in value)
    if isinstance(value, timedelta) and keyword in WINDOWS | AGES:
        return age(value)
    if isinstance(value, date | timedelta) or type(value).__name__ == "datetime64":
        return instant(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return [f"{name}={instant(it)}" for name, it in value.items()] if keyword == "namespace" else value
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else value


def settled(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """As JSON has them. `from` is a word of Python's, so it is written `from_`."""
    return {keyword.removesuffix("_"): plain(keyword, value) for keyword, value in keywords.items()}


def encoded(request: Mapping[str, Any]) -> str:
    def unusual(value: Any) -> Any:
        # NumPy's numbers, and sets of columns.
        return value.item() if hasattr(value, "item") else list(value)

    return json.dumps(request, default=unusual)
