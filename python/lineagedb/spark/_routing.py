"""Which events each partition needs, to give its jobs the edges that one store would.

An edge rests on the events of the job that claims it, but for three things:

- A *symlink* changes the name under which a dataset is listed. Each partition gets them all.
- A *rename* ends the edges of the jobs that write the old name, and passes theirs on. Those jobs stay together.
- The end of a *parent run* settles its children. The children's partition gets that event, without its datasets.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterator
from typing import Any

from pyspark import RDD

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


def groups(events: RDD[Event]) -> dict[Name, Name]:
    """For each job that a rename ties to others, the job whose partition it goes to."""
    old_names = set(events.flatMap(renamed).distinct().collect())
    if not old_names:
        return {}

    def ties(event: Event) -> list[tuple[Name, Name]]:
        names = renamed(event) + [name_of(it) for it in datasets(event, "outputs")]
        return [(name, claimant(event)) for name in names if name in old_names]

    leaders: dict[Name, Name] = {}

    def leader(job: Name) -> Name:
        while job in leaders:
            job = leaders[job]
        return job

    first_job: dict[Name, Name] = {}
    for name, job in sorted(events.flatMap(ties).distinct().collect()):
        first, own = leader(first_job.setdefault(name, job)), leader(job)
        if first != own:
            leaders[own] = first
    return {job: leader(job) for job in leaders}


def routed(lines: RDD[str], count: int) -> tuple[RDD[tuple[int, str]], list[str]]:
    """Each line under its partition, with those that partitions borrow; and the lines that all of them get."""
    events = lines.map(parsed)
    leaders = lines.context.broadcast(groups(lines.filter(lambda it: "outputs" in it).map(parsed)))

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
