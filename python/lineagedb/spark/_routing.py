"""Which events each partition needs, to give its jobs the edges that one store would.

An edge rests on the events of the job that claims it, but for these:

- A *symlink* changes the name under which a dataset is listed. Each partition gets them all.
- A *rename* ends the edges of the jobs that write the old name, and passes theirs on. Those jobs stay together.
- A *one-off job* ends the edges of earlier ones into its table, under any of its names. Those jobs stay together.
- A run that *sums up its children* takes its pairs from them. Their jobs stay together.
- A *routine* gives its callers edges, and a *wildcard* or a *folder* takes some from its parts. Those jobs stay together.
- A *parent run* says when its children settle. The children's partition gets its events, without their datasets.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterator
from functools import cache
from typing import Any

from pyspark import RDD

from lineagedb._native import Rules

Name = tuple[str, str]
Event = dict[str, Any]

STAND_INS = "lineagedb.spark"
"""The namespace of the nodes that carry what a partition borrows. They are left out of the tables."""
ANY_TIME = "2000-01-01T00:00:00Z"
"""For what holds at all times."""
GENERATIONS = 16
"""How far beneath a run its parts are looked for. Parents may form a ring."""


@cache
def rules(naming: str | None) -> Rules:
    return Rules(naming or "")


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


def linked(event: Event) -> Iterator[tuple[Any, list[Any]]]:
    """Each dataset that has symlinks, with those."""
    for dataset in [*datasets(event, "inputs", "outputs"), event.get("dataset")]:
        identifiers = at(dataset, "facets", "symlinks", "identifiers")
        if identifiers and isinstance(identifiers, list):
            yield dataset, identifiers


def symlinks(event: Event) -> Iterator[str]:
    """Each as a dataset event."""
    for dataset, identifiers in linked(event):
        named = {key: at(dataset, key) for key in ("namespace", "name")}
        facets = {"symlinks": {"identifiers": identifiers}}
        yield json.dumps({"eventTime": ANY_TIME, "dataset": named | {"facets": facets}}, sort_keys=True)


def renamed(event: Event) -> list[Name]:
    old = (at(it, "facets", "lifecycleStateChange", "previousIdentifier") for it in datasets(event, "outputs"))
    return [name_of(it) for it in old if it]


def written(event: Event) -> list[Name]:
    entries = at(event, "job", "facets", "lineage", "entries")
    return [name_of(it) for it in datasets(event, "outputs") + (entries if isinstance(entries, list) else [])]


def run_id(event: Event) -> str:
    return str(at(event, "run", "runId")).lower()


def parent_ids(event: Event) -> list[str]:
    ids = (at(event, "run", "facets", facet, "run", "runId") for facet in ("parent", "parentRun"))
    return [str(it).lower() for it in ids if it]


def ties(events: RDD[Event], naming: str | None) -> RDD[tuple[Name, Name]]:
    """Pairs of jobs that must stay together, and of the tables that hold them together."""

    def family(name: Name) -> Name:
        return rules(naming).family(*name)

    old_names = set(events.flatMap(renamed).map(family).distinct().collect())

    def tables(event: Event) -> list[tuple[Name, Name]]:
        job = claimant(event)
        is_query = rules(naming).may_be_one_off(*job)
        return [(it, job) for it in map(family, renamed(event) + written(event)) if is_query or it in old_names]

    def synonyms(event: Event) -> list[tuple[Name, Name]]:
        return [(family(name_of(it)), family(name_of(other))) for it, others in linked(event) for other in others]

    by_table = events.flatMap(lambda event: tables(event) + synonyms(event)).distinct()

    outputs = events.flatMap(lambda event: [((run_id(event), claimant(event)), it) for it in written(event)])
    counts = outputs.distinct().mapValues(lambda _: 1).reduceByKey(lambda a, b: a + b)
    summaries = counts.filter(lambda it: it[1] > 1).keys()
    children = events.flatMap(lambda event: [(it, (run_id(event), claimant(event))) for it in parent_ids(event)])
    found = by_table
    for _ in range(GENERATIONS):
        if summaries.isEmpty():
            break
        under = summaries.join(children).values().distinct().cache()
        found = found.union(under.map(lambda it: (it[0], it[1][1])))
        summaries = under.map(lambda it: (it[1][0], it[0]))
    return found.distinct()


def shared_names(lines: RDD[str]) -> RDD[tuple[Name, Name]]:
    """Jobs, each with a routine or a whole that it defines or uses."""
    given = set(lines.flatMap(lambda line: Rules.shared_names(line)[0]).distinct().collect())
    around: dict[str, list[str]] = {}
    for whole in given:
        for end in (at for at, it in enumerate(whole) if it == "/"):
            around.setdefault(whole[:end], []).append(whole)

    def touched(line: str) -> list[tuple[Name, Name]]:
        gives, uses = Rules.shared_names(line)
        starts = {it[:end] for it in uses if "/" in it for end in range(len(it))}
        names = {*gives, *(given & {*uses, *starts}), *(whole for it in uses for whole in around.get(it, []))}
        return [((STAND_INS, it), claimant(parsed(line))) for it in names]

    return lines.flatMap(touched).distinct() if given else lines.context.emptyRDD()


def leaders_of(pairs: list[tuple[Name, Name]]) -> dict[Name, Name]:
    """For each job that is tied to others, the job whose partition it goes to."""
    leaders: dict[Name, Name] = {}

    def leader(job: Name) -> Name:
        while job in leaders:
            leaders[job] = leaders.get(leaders[job], leaders[job])
            job = leaders[job]
        return job

    for pair in pairs:
        first, second = sorted(map(leader, pair))
        if first != second:
            leaders[second] = first
    return {job: leader(job) for job in leaders}


def routed(lines: RDD[str], count: int, naming: str | None) -> tuple[RDD[tuple[int, str]], list[str]]:
    """Each line under its partition, with those that partitions borrow; and the lines that all of them get."""
    events = lines.map(parsed)
    leaders = lines.context.broadcast(leaders_of(ties(events, naming).union(shared_names(lines)).collect()))

    def partition(event: Event) -> int:
        job = claimant(event)
        return zlib.crc32(json.dumps(leaders.value.get(job, job)).encode()) % count

    def parents(event: Event) -> list[tuple[str, int]]:
        return [(it, partition(event)) for it in parent_ids(event)]

    def without_datasets(event: Event) -> tuple[str, tuple[int, str]]:
        bare = {key: event.get(key) for key in ("eventType", "eventTime")}
        bare |= {"run": {"runId": at(event, "run", "runId")}, "job": {"namespace": STAND_INS, "name": "parents"}}
        return run_id(event), (partition(event), json.dumps(bare))

    wanted = events.flatMap(parents).distinct().join(events.map(without_datasets)).values()
    borrowed = wanted.filter(lambda it: it[0] != it[1][0]).map(lambda it: (it[0], it[1][1]))
    own = lines.map(lambda line: (partition(parsed(line)), line))
    shared = lines.filter(lambda it: "symlinks" in it).map(parsed).flatMap(symlinks).distinct().collect()
    return own.union(borrowed).partitionBy(count, lambda number: number), shared
