"""DuckDB."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import duckdb
import sql
from search import meet, spread
from workload import FOREVER, Ask, Batch, Case, Commit, Peer, Question

JOINED = "string_agg(name, chr(10))"
"""One string crosses into Python faster than a row for each name."""

LOAD = """
    CREATE TABLE node AS
        SELECT (row_number() OVER (ORDER BY name))::INT AS id, name
        FROM (SELECT source AS name FROM raw UNION SELECT target FROM raw) ORDER BY id;
    CREATE TABLE downstream AS
        SELECT a.id AS node, until, since, b.id AS peer
        FROM raw JOIN node a ON a.name = source JOIN node b ON b.name = target ORDER BY ALL;
    CREATE TABLE upstream AS SELECT peer AS node, until, since, node AS peer FROM downstream ORDER BY ALL;
    DROP TABLE raw;
    CREATE UNIQUE INDEX node_name ON node (name);
    CREATE UNIQUE INDEX node_id ON node (id);
    CREATE INDEX downstream_node ON downstream (node);
    CREATE INDEX upstream_node ON upstream (node);
    ANALYZE;
    CHECKPOINT;
    SET threads = 1;"""


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class DuckDB(Peer):
    version = duckdb.__version__

    def __init__(self, folder: Path) -> None:
        self.file = folder / "lineage.duckdb"
        self.db = duckdb.connect(self.file, config={"autoinstall_known_extensions": False})
        self.db.execute("SET enable_progress_bar = false")

    def load(self, edges: Path) -> None:
        self.db.execute(f"""
            CREATE TEMP TABLE raw AS
            SELECT source, target, epoch(valid_from)::INT AS since, coalesce(epoch(valid_to), {FOREVER})::INT AS until
            FROM read_csv({quoted(str(edges))}, types = {{valid_from: 'TIMESTAMP', valid_to: 'TIMESTAMP'}})""")
        self.db.execute(LOAD)

    def column(self, text: str) -> list[Any]:
        return [value for (value,) in self.db.execute(text).fetchall()]

    def names(self, text: str) -> list[str]:
        return str(self.column(text)[0]).split("\n")

    def id_of(self, name: str) -> int:
        return int(self.column(f"SELECT id FROM node WHERE name = {quoted(name)}")[0])

    def reach(self, case: Case) -> dict[str, Ask]:
        head = sql.closure(case.down) if case.steps is None else sql.counted(case.down, case.steps)
        return {"recursive": self.whole(head), "by levels": self.by_levels(case)}

    def whole(self, head: str) -> Ask:
        self.db.execute(
            f"PREPARE reach AS {head} SELECT {JOINED} FROM node WHERE id IN (SELECT id FROM found) AND name <> $1"
        )
        return lambda question: self.names(f"EXECUTE reach({quoted(question.start)}, {question.at})")

    def by_levels(self, case: Case) -> Ask:
        def ask(question: Question) -> list[str]:
            def expand(level: set[int]) -> list[int]:
                return self.column(f"SELECT peer FROM {edges_of(level, case.down, question.at)}")

            found = spread(self.id_of(question.start), case.steps, expand)
            return self.names(f"SELECT {JOINED} FROM node WHERE id IN ({listed(found)})")

        return ask

    def first_questions(self, case: Case) -> dict[str, Ask]:
        copy = self.file.with_name("closed.duckdb")
        if not copy.exists():
            shutil.copy(self.file, copy)
        head = sql.closure(case.down) if case.steps is None else sql.counted(case.down, case.steps)
        text = f"{head} SELECT {JOINED} FROM node WHERE id IN (SELECT id FROM found) AND name <> $1"

        def ask(question: Question) -> list[str]:
            with duckdb.connect(copy, read_only=True, config={"threads": 1}) as db:
                return str(db.execute(text, (question.start, question.at)).fetchall()[0][0]).split("\n")

        return {"recursive": ask}

    def trees(self, case: Case) -> dict[str, Ask]:
        self.db.execute(f"PREPARE tree AS {sql.tree(case)}")
        return {"recursive": lambda it: self.db.execute(f"EXECUTE tree({quoted(it.start)}, {it.at})").fetchall()}

    def paths(self) -> dict[str, Ask]:
        return {"from both ends": self.path()}

    def path(self) -> Ask:
        def ask(question: Question) -> list[str]:
            def edges(level: list[int], down: bool) -> list[tuple[int, int]]:
                return self.db.execute(f"SELECT node, peer FROM {edges_of(level, down, question.at)}").fetchall()

            ids = meet(self.id_of(question.start), self.id_of(question.goal), edges)
            names = dict(self.db.execute(f"SELECT id, name FROM node WHERE id IN ({listed(ids)})").fetchall())
            return [names[node] for node in ids]

        return ask

    def writer(self) -> Commit:
        db = self.db.cursor()

        def commit(batch: Batch) -> None:
            rows = ", ".join(f"({quoted(source)}, {quoted(target)})" for source, target in batch.reads)
            pairs = f"(VALUES {rows}) v (s, t) JOIN node a ON a.name = s JOIN node b ON b.name = t"
            db.execute(f"""
                BEGIN;
                INSERT INTO downstream SELECT a.id, {FOREVER}, {batch.since}, b.id FROM {pairs};
                INSERT INTO upstream SELECT b.id, {FOREVER}, {batch.since}, a.id FROM {pairs};
                COMMIT;""")

        return commit


def listed(ids: Iterable[int]) -> str:
    return ", ".join(map(str, ids))


def edges_of(level: Iterable[int], down: bool, at: int) -> str:
    return f"{sql.side(down)} WHERE node IN ({listed(level)}) AND until > {at} AND since <= {at}"
