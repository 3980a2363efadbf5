"""SQLite, as Python's standard library links it."""

import csv
import json
import shutil
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from functools import cache, partial
from itertools import count
from pathlib import Path

import sql
from search import meet, tree
from workload import FOREVER, Ask, Batch, Case, Commit, Peer, Question

EDGES = "(node INT, until INT, since INT, peer INT, PRIMARY KEY (node, until, since, peer)) WITHOUT ROWID"


@cache
def seconds(text: str) -> int:
    return int(datetime.fromisoformat(text).timestamp()) if text else FOREVER


def statements(case: Case) -> dict[str, str]:
    """The ways to ask for a reach. One string crosses into Python faster than a row for each name."""
    joined = "found CROSS JOIN node USING (id) WHERE name <> $1"
    within = "node WHERE id IN (SELECT id FROM found) AND name <> $1"
    if case.steps is None:
        ways = {
            "recursive, joined": (sql.closure(case.down), joined),
            "recursive, IN": (sql.closure(case.down), within),
        }
    else:
        ways = {
            "unrolled": (sql.unrolled(case.down, case.steps), joined),
            "recursive": (sql.counted(case.down, case.steps), within),
        }
    return {
        form: f"{head} SELECT group_concat(name, char(10)) FROM {source}".replace("$", "?")
        for form, (head, source) in ways.items()
    }


def names(db: sqlite3.Connection, text: str, question: Question) -> list[str]:
    joined: str = db.execute(text, (question.start, question.at)).fetchone()[0]
    return joined.split("\n")


class SQLite(Peer):
    version = sqlite3.sqlite_version

    def __init__(self, folder: Path) -> None:
        self.file = folder / "lineage.sqlite"
        self.db = self.connect("EXCLUSIVE")

    def connect(self, locking: str) -> sqlite3.Connection:
        db = sqlite3.connect(self.file, isolation_level=None, check_same_thread=False)
        db.executescript(f"""
            PRAGMA locking_mode = {locking};
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = FULL;
            PRAGMA temp_store = MEMORY;
            PRAGMA cache_size = -1000000;
            PRAGMA mmap_size = 4000000000;""")
        return db

    def load(self, edges: Path) -> None:
        ids: dict[str, int] = defaultdict(count().__next__)
        with edges.open(newline="") as file:
            lines = csv.reader(file)
            next(lines)
            rows = [(ids[a], seconds(until), seconds(since), ids[b]) for a, _, _, b, _, _, since, until in lines]
        rows.sort()
        self.db.executescript(f"""
            BEGIN;
            CREATE TABLE node (name TEXT NOT NULL UNIQUE, id INTEGER PRIMARY KEY);
            CREATE TABLE downstream {EDGES};
            CREATE TABLE upstream {EDGES};""")
        self.db.executemany("INSERT INTO node VALUES (?, ?)", ids.items())
        self.db.executemany("INSERT INTO downstream VALUES (?, ?, ?, ?)", rows)
        self.db.execute("INSERT INTO upstream SELECT peer, until, since, node FROM downstream ORDER BY 1, 2, 3, 4")
        # ANALYZE is left out on purpose: it makes some versions scan every edge for each query.
        self.db.execute("COMMIT")
        self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def reach(self, case: Case) -> dict[str, Ask]:
        return {form: partial(self.names, text) for form, text in statements(case).items()}

    def names(self, text: str, question: Question) -> list[str]:
        return names(self.db, text, question)

    def first_questions(self, case: Case) -> dict[str, Ask]:
        """On a copy, as the open file is locked, and with no journal to look for."""
        copy = self.file.with_name("closed.sqlite")
        if not copy.exists():
            with closing(sqlite3.connect(shutil.copy(self.file, copy))) as db:
                db.execute("PRAGMA journal_mode = DELETE")

        def ask(settings: str, text: str, question: Question) -> list[str]:
            with closing(sqlite3.connect(f"file:{copy}?mode=ro", uri=True)) as db:
                db.executescript(settings)
                return names(db, text, question)

        ways = {
            "read": "PRAGMA temp_store = MEMORY;",
            "mapped": "PRAGMA temp_store = MEMORY; PRAGMA mmap_size = 4000000000;",
        }
        return {
            f"{form}, {way}": partial(ask, ways[way], text) for form, text in statements(case).items() for way in ways
        }

    def trees(self, case: Case) -> dict[str, Ask]:
        whole = sql.tree(case).replace(" JOIN ", " CROSS JOIN ").replace("$", "?")
        step = f"""
            SELECT a.name, b.name FROM json_each(?1) j CROSS JOIN node a ON a.name = j.value
            {sql.hop(case, "a").replace("JOIN", "CROSS JOIN").replace("$", "?")} CROSS JOIN node b ON b.id = e1.peer"""
        in_hops = replace(case, steps=case.hops, edges_in_a_hop=1)

        def by_levels(it: Question) -> list[tuple[str, int, str]]:
            return tree(it.start, in_hops, lambda level, _: self.db.execute(step, (json.dumps(level), it.at)))

        return {"recursive": lambda it: self.db.execute(whole, (it.start, it.at)).fetchall(), "by levels": by_levels}

    def paths(self) -> dict[str, Ask]:
        return {"from both ends": self.path()}

    def path(self) -> Ask:
        texts = {
            down: f"SELECT peer FROM {sql.side(down)} WHERE node = ?1 AND until > ?2 AND since <= ?2"
            for down in (True, False)
        }

        def ask(question: Question) -> list[str]:
            run = self.db.execute

            def edges(level: list[int], down: bool) -> Iterator[tuple[int, int]]:
                return ((node, peer) for node in level for (peer,) in run(texts[down], (node, question.at)))

            ends = "SELECT a.id, b.id FROM node a, node b WHERE a.name = ? AND b.name = ?"
            start, goal = run(ends, (question.start, question.goal)).fetchone()
            names = "SELECT name FROM json_each(?) j CROSS JOIN node ON node.id = j.value"
            return [name for (name,) in run(names, (str(meet(start, goal, edges)),))]

        return ask

    def writer(self) -> Commit:
        self.db.close()
        self.db, db = self.connect("NORMAL"), self.connect("NORMAL")
        pairs = (
            "json_each(?1) j CROSS JOIN node a CROSS JOIN node b "
            "WHERE a.name = json_extract(j.value, '$[0]') AND b.name = json_extract(j.value, '$[1]')"
        )

        def commit(batch: Batch) -> None:
            values = (json.dumps(batch.reads), FOREVER, batch.since)
            db.execute("BEGIN")
            db.execute(f"INSERT INTO downstream SELECT a.id, ?2, ?3, b.id FROM {pairs}", values)
            db.execute(f"INSERT INTO upstream SELECT b.id, ?2, ?3, a.id FROM {pairs}", values)
            db.execute("COMMIT")

        return commit
