"""LadybugDB, through the statements in queries.cypher."""

import re
import warnings
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import ladybug
import pyarrow as pa
from columns import read_edges
from pyarrow import parquet
from search import meet, spread, tree
from workload import FOREVER, Ask, Batch, Case, Commit, Peer, Question

TEXT = Path(__file__).with_name("queries.cypher").read_text()
CYPHER: dict[str, str] = dict(re.findall(r"^// name: (\w+)\n(.*?);", TEXT, re.MULTILINE | re.DOTALL))
DEEPEST = 255
"""Stands in for no limit, which a recursive pattern cannot have."""


class Ladybug(Peer):
    version = version("ladybug")

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.database = ladybug.Database(folder / "lineage.lbug", buffer_pool_size=6 << 30)
        self.db: Any = ladybug.Connection(self.database)
        self.prepared: dict[tuple[str, int], Any] = {}
        # Preparing by hand is deprecated, but saves time on every call.
        warnings.filterwarnings("ignore", category=DeprecationWarning)

    def load(self, edges: Path) -> None:
        table = read_edges(edges)
        table = table.set_column(3, "until", table["until"].fill_null(FOREVER))
        names = pa.chunked_array(table["source"].chunks + table["target"].chunks).unique().sort()
        self.db.execute(CYPHER["node_table"])
        self.db.execute(CYPHER["edge_table"])
        for name, rows in {"Node": pa.table({"name": names}), "Feeds": table}.items():
            file = self.folder / f"{name}.parquet"
            parquet.write_table(rows, file, compression="none")
            self.db.execute(CYPHER["copy"].replace("<table>", name).replace("<file>", str(file)))
            file.unlink()
        self.db.execute("CHECKPOINT")
        self.db.execute(f"CALL var_length_extend_max_depth = {DEEPEST}")
        self.db.set_max_threads_for_exec(1)

    def column(self, name: str, values: dict[str, object], steps: int = DEEPEST) -> list[Any]:
        if (name, steps) not in self.prepared:
            self.prepared[name, steps] = self.db.prepare(CYPHER[name].replace("<steps>", str(steps)), values)
        result = self.db.execute(self.prepared[name, steps], values)
        # Arrow costs more for a call and less for a row.
        if result.get_num_tuples() < 200:
            return [value for (value,) in result.get_all()]
        return list(result.get_as_arrow(0)[0].to_pylist())

    def reach(self, case: Case) -> dict[str, Ask]:
        forms = {"pattern": self.whole("downstream" if case.down else "upstream", case.steps or DEEPEST)}
        return forms | ({"by nodes": self.by_nodes(case)} if case.steps else {})

    def whole(self, name: str, steps: int) -> Ask:
        def ask(question: Question) -> list[str]:
            found = self.column(name, {"start": question.start, "at": question.at}, steps)
            return [it for it in found if it != question.start]

        return ask

    def by_nodes(self, case: Case) -> Ask:
        def ask(question: Question) -> list[str]:
            def expand(level: set[str]) -> list[str]:
                return [peer for name in level for peer in self.column("readers", {"start": name, "at": question.at})]

            return list(spread(question.start, case.steps, expand))

        return ask

    def native(self) -> Ask:
        return lambda it: self.column("shortest_path", {"start": it.start, "goal": it.goal, "at": it.at})[0]

    def paths(self) -> dict[str, Ask]:
        return {
            "pattern": self.native(),
            "from both ends": lambda it: meet(it.start, it.goal, partial(self.edges, it.at)),
        }

    def trees(self, case: Case) -> dict[str, Ask]:
        return {"by levels": lambda it: tree(it.start, case, partial(self.edges, it.at))}

    def edges(self, at: int, level: list[str], down: bool) -> Iterator[tuple[str, str]]:
        for name in level:
            for peer in self.column("readers" if down else "sources", {"start": name, "at": at}):
                yield name, peer

    def writer(self) -> Commit:
        db = ladybug.Connection(self.database, num_threads=1)

        def commit(batch: Batch) -> None:
            db.execute(CYPHER["add_edges"], {"reads": batch.reads, "since": batch.since, "until": FOREVER})

        return commit
