"""Which events each partition needs, to give its jobs the edges that one store would.

An edge rests on the events of the job that claims it, but for these:

- A *symlink* changes the name under which a dataset is listed. Each partition gets them all.
- A *rename* ends the edges of the jobs that write the old name, and passes theirs on. Those jobs stay together.
- A *one-off job*, by the naming rules, ends the edges of earlier ones into its table. All of them stay together.
- The end of a *parent run* settles its children. The children's partition gets that event, without its datasets.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from pyspark import RDD

import lineagedb

Name = tuple[str, str]
Event = dict[str, Any]

STAND_IN = {"namespace": "lineagedb.spark", "name": "parents"}
"""The job of the parent runs that a partition borrows. It is left out of the tables."""


def at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def name_of(node: Any) -> Name:
    return str(at(node, "namespace")), str(at(node, "name"))


def one_each(text: str | None) -> list[str]:
    """The events in a text, each on one line."""
    line = (text or "").removeprefix("\ufeff").replace("\n", " ").strip()
    try:
        return [json.dumps(it) for it in json.loads(line)] if line.startswith("[") else [line] * bool(line)
    except ValueError:
        return [line]


def parsed(line: str) -> Event:
    """The engine says what is wrong with a line that is no event."""
    try:
        event = json.loads(line)
    except ValueError:
        return {}
    return event if isinstance(event, dict) else {}


def datasets(event: Event, *sides: str) -> list[Any]:
    return [it for side in sides if isinstance(event.get(side), list) for it in event[side]]


def claimant(event: Event) -> Name:
    return name_of(event.get("job") or event.get("dataset"))


def symlinks(event: Event) -> Iterator[str]:
    """Each as a dataset event. A symlink holds at all times, so the time is any that is the same for all."""
    for dataset in [*datasets(event, "inputs", "outputs"), event.get("dataset")]:
        if identifiers := at(dataset, "facets", "symlinks", "identifiers"):
            named = {key: at(dataset, key) for key in ("namespace", "name")}
            facets = {"symlinks": {"identifiers": identifiers}}
            yield json.dumps(
                {"eventTime": "1970-01-01T00:00:00Z", "dataset": named | {"facets": facets}}, sort_keys=True
            )


def renamed(event: Event) -> list[Name]:
    old = (at(it, "facets", "lifecycleStateChange", "previousIdentifier") for it in datasets(event, "outputs"))
    return [name_of(it) for it in old if it]


def ruled(jobs: Iterable[Name], naming: str) -> list[Name]:
    """Those of some jobs that the rules take as one-off queries, or as loops."""
    events = ({"eventTime": "1970-01-01T00:00:00Z", "job": {"namespace": it[0], "name": it[1]}} for it in jobs)
    with lineagedb.open() as db:
        db.ingest("\n".join(map(json.dumps, events)).encode(), skip_invalid=True, allow_empty=True)
        return [name_of(it) for it in db.naming(naming, dry_run=True)["jobs"]]


def groups(events: RDD[Event], naming: str | None) -> dict[Name, Name]:
    """For each job that is tied to others, the job whose partition it goes to."""
    old_names = set(events.flatMap(renamed).distinct().collect())
    jobs = events.filter(lambda it: "job" in it).map(claimant).distinct()
    one_off = [] if naming is None else jobs.mapPartitions(lambda it: ruled(it, naming)).collect()

    def ties(event: Event) -> list[tuple[Name, Name]]:
        names = renamed(event) + [name_of(it) for it in datasets(event, "outputs")]
        return [(name, claimant(event)) for name in names if name in old_names]

    leaders: dict[Name, Name] = {}

    def leader(job: Name) -> Name:
        while job in leaders:
            job = leaders[job]
        return job

    first_job: dict[Name, Name] = {}
    tied = events.flatMap(ties).distinct().collect() if old_names else []
    for name, job in sorted([*tied, *((("", ""), job) for job in one_off)]):
        first, own = leader(first_job.setdefault(name, job)), leader(job)
        if first != own:
            leaders[own] = first
    return {job: leader(job) for job in leaders}


def routed(lines: RDD[str], count: int, naming: str | None) -> tuple[RDD[tuple[int, str]], list[str]]:
    """Each line under its partition, with those that partitions borrow; and the lines that all of them get."""
    events = lines.map(parsed)
    leaders = lines.context.broadcast(groups(events, naming))

    def partition(event: Event) -> int:
        job = claimant(event)
        return zlib.crc32(json.dumps(leaders.value.get(job, job)).encode()) % count

    def parents(event: Event) -> list[tuple[str, int]]:
        ids = (at(event, "run", "facets", facet, "run", "runId") for facet in ("parent", "parentRun"))
        return [(str(it).lower(), partition(event)) for it in ids if it]

    def endings(event: Event) -> list[tuple[str, tuple[int, str]]]:
        run, kind = at(event, "run", "runId"), event.get("eventType")
        bare = {"eventType": kind, "eventTime": event.get("eventTime"), "run": {"runId": run}, "job": STAND_IN}
        is_ending = run and str(kind).upper() in ("COMPLETE", "FAIL", "ABORT")
        return [(str(run).lower(), (partition(event), json.dumps(bare)))] if is_ending else []

    wanted = events.flatMap(parents).distinct().join(events.flatMap(endings)).values()
    borrowed = wanted.filter(lambda it: it[0] != it[1][0]).map(lambda it: (it[0], it[1][1]))
    own = lines.map(lambda line: (partition(parsed(line)), line))
    shared = lines.filter(lambda it: "symlinks" in it).map(parsed).flatMap(symlinks).distinct().collect()
    return own.union(borrowed).partitionBy(count, lambda number: number), shared
