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
        self.file = folder / "lineage.db"
        self.db = lineagedb.open(self.file)

    def load(self, edges: Path) -> None:
        self.db.ingest(edges)

    def reach(self, case: Case) -> dict[str, Ask]:
        """No question goes less than a hop. If that is two steps, the jobs in it are one step away."""
        store: Any = self.db.snapshot() if case.task == "reach" else self.db
        reach, depth = store.downstream if case.down else store.upstream, case.hops
        if case.steps and case.steps < case.edges_in_a_hop:
            return {"jobs": lambda it: reach(it.start, at=text_of(it.at), depth=1, kind="job").names()}
        return {"names": lambda it: reach(it.start, at=text_of(it.at), depth=depth).names()}

    def first_questions(self, case: Case) -> dict[str, Ask]:
        depth = case.hops

        def ask(question: Question) -> list[str]:
            with lineagedb.open(self.file, read_only=True) as db:
                reach: Any = db.downstream if case.down else db.upstream
                names: list[str] = reach(question.start, at=text_of(question.at), depth=depth).names()
                return names

        return {"names": ask}

    def trees(self, case: Case) -> dict[str, Ask]:
        snapshot: Any = self.db.snapshot()
        reach, depth = snapshot.downstream if case.down else snapshot.upstream, case.hops
        first, end = case.page or (0, None)

        def ask(it: Question) -> list[tuple[str, int, str]]:
            answer: lineagedb.Answer = reach(
                it.start, at=text_of(it.at), depth=depth, kind="dataset", parents=True, limit=end
            )
            return answer.tree()[first:]

        return {"tree": ask}

    def paths(self) -> dict[str, Ask]:
        return {"path": lambda it: self.db.path(it.start, it.goal, at=text_of(it.at)).names()}

    def writer(self) -> Commit:
        def commit(batch: Batch) -> None:
            header = "source,source_namespace,target,target_namespace,target_kind,valid_from\n"
            rows = (f"{a},snowflake://warehouse,{b},airflow,job,{text_of(batch.since)}\n" for a, b in batch.reads)
            self.db.ingest("".join([header, *rows]).encode(), format="csv", source="writer")

        return commit
