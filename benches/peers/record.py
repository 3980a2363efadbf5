"""Durable events one at a time from Python: lineagedb, against SQLite with WAL, full sync and indexes.

It takes a folder on a disk, as a sync in memory costs nothing.
"""

import json
import random
import sqlite3
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import lineagedb

Event = dict[str, Any]
ROUNDS = 5
EVENTS = 4000
JOBS = 5000
SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    CREATE TABLE event (id INTEGER PRIMARY KEY, run TEXT, job TEXT, time TEXT, json TEXT);
    CREATE TABLE use (dataset TEXT, writes INTEGER, event INTEGER);
    CREATE INDEX by_run ON event (run);
    CREATE INDEX by_job ON event (job, time);
    CREATE INDEX by_dataset ON use (dataset);
"""


def events_of(day: int) -> list[Event]:
    """A start and an end for each of some jobs, which read two tables and write one."""
    chance, events = random.Random(day), []
    for job in chance.sample(range(JOBS), EVENTS // 2):
        sides = {"inputs": [job // 2, job // 3], "outputs": [job + 1]}
        event: Event = {
            side: [{"namespace": "snowflake://warehouse", "name": f"db.main.t{it}"} for it in tables]
            for side, tables in sides.items()
        }
        event["run"] = {"runId": str(uuid.UUID(int=chance.getrandbits(128)))}
        event["job"] = {"namespace": "airflow", "name": f"build_{job}"}
        for kind, hour in ("START", 1), ("COMPLETE", 2):
            events.append(event | {"eventType": kind, "eventTime": f"2026-03-{day:02}T0{hour}:00:00Z"})
    return events


def to_sqlite(db: sqlite3.Connection, events: list[Event]) -> None:
    for event in events:
        with db:
            row = event["run"]["runId"], event["job"]["name"], event["eventTime"], json.dumps(event)
            number = db.execute("INSERT INTO event VALUES (NULL, ?, ?, ?, ?)", row).lastrowid
            uses = [(it["name"], side == "outputs", number) for side in ("inputs", "outputs") for it in event[side]]
            db.executemany("INSERT INTO use VALUES (?, ?, ?)", uses)


def to_lineagedb(db: lineagedb.Database, events: list[Event]) -> None:
    """The last event waits for its commit, so that all the folding is paid for."""
    for event in events:
        db.record(event, commit=event is events[-1])


def micros(record: Callable[[Any, list[Event]], None], db: Any, events: list[Event]) -> float:
    began = time.perf_counter()
    record(db, events)
    return (time.perf_counter() - began) * 1e6 / len(events)


def main() -> None:
    with tempfile.TemporaryDirectory(dir=sys.argv[1]) as folder, lineagedb.open(Path(folder, "lineage.db")) as ours:
        peer = sqlite3.connect(Path(folder, "sqlite.db"))
        peer.executescript(SCHEMA)
        days = [events_of(day) for day in range(1, ROUNDS + 1)]
        rounds = [(micros(to_lineagedb, ours, events), micros(to_sqlite, peer, events)) for events in days]
        peer.close()
    own, other = (median(times) for times in zip(*rounds, strict=True))
    print(f"a durable event, µs: ours {own:.0f}, SQLite {other:.0f}; the peer's cost over ours {other / own:.2f}")


if __name__ == "__main__":
    main()
