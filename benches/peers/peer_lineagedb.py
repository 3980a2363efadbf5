"""lineagedb, through its Python package."""

from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

import lineagedb
from workload import Ask, Batch, Case, Commit, Peer, Question


@cache
def text_of(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()


class Lineagedb(Peer):
    version = lineagedb.__version__

    def __init__(self, folder: Path) -> None:
        self.db = lineagedb.open(folder / "lineage.db")

    def load(self, edges: Path) -> None:
        self.db.ingest(edges)

    def reach(self, case: Case) -> dict[str, Ask]:
        """A hop is two steps. No question goes less than a hop, and the jobs in that hop are one step away."""
        store: Any = self.db if case.task == "busy" else self.db.snapshot()
        reach, depth = store.downstream if case.down else store.upstream, case.steps and (case.steps + 1) // 2
        if case.steps == 1:
            return {"jobs": lambda it: reach(it.start, at=text_of(it.at), depth=1, kind="job").names()}
        return {"names": lambda it: reach(it.start, at=text_of(it.at), depth=depth).names()}

    def paths(self) -> dict[str, Ask]:
        snapshot = self.db.snapshot()

        def ask(question: Question) -> list[str]:
            answer = snapshot.path(question.start, question.goal, at=text_of(question.at))
            return [node["name"] for node in answer["nodes"]]

        return {"path": ask}

    def writer(self) -> Commit:
        def commit(batch: Batch) -> None:
            header = "source,source_namespace,target,target_namespace,target_kind,valid_from\n"
            rows = (f"{a},snowflake://warehouse,{b},airflow,job,{text_of(batch.since)}\n" for a, b in batch.reads)
            self.db.ingest("".join([header, *rows]).encode(), format="csv", source="writer")

        return commit
