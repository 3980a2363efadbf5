"""Raphtory, which holds its graph in memory. Loading saves it, but later writes are not durable."""

from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import raphtory
from columns import read_edges
from search import meet, spread, tree
from workload import Ask, Batch, Case, Commit, Peer, Question

COLUMNS = {"src": "source", "dst": "target"}


def edges(view: Any, level: list[str], down: bool) -> Iterator[tuple[str, str]]:
    for name in level:
        node = view.node(name)
        for peer in (node.out_neighbours if down else node.in_neighbours).name.collect():
            yield name, peer


class Raphtory(Peer):
    version = version("raphtory")

    def __init__(self, folder: Path) -> None:
        self.file = folder / "lineage"
        self.graph: Any = raphtory.PersistentGraph()

    def load(self, edges: Path) -> None:
        table = read_edges(edges)
        self.graph.load_edges(table, time="since", **COLUMNS)
        self.graph.load_edge_deletions(table.drop_null(), time="until", **COLUMNS)
        self.graph.save_to_file(str(self.file))

    def reach(self, case: Case) -> dict[str, Ask]:
        if case.steps is None:
            return {"component": self.component(case.down), "by levels": self.by_levels(case)}
        if case.steps == 1:
            return {"neighbours": self.adjacent()}
        return {"by levels": self.by_levels(case)} | ({"chained": self.chained(case.steps)} if case.steps <= 6 else {})

    def adjacent(self) -> Ask:
        return lambda question: self.graph.snapshot_at(question.at).node(question.start).out_neighbours.name.collect()

    def chained(self, steps: int) -> Ask:
        def ask(question: Question) -> list[str]:
            walks, found = self.graph.snapshot_at(question.at).node(question.start), set()
            for _ in range(steps):
                walks = walks.out_neighbours
                found.update(walks.name.collect())
            found.discard(question.start)
            return list(found)

        return ask

    def by_levels(self, case: Case) -> Ask:
        def ask(question: Question) -> list[str]:
            node = self.graph.snapshot_at(question.at).node

            def expand(level: set[str]) -> list[str]:
                if case.down:
                    return [peer for name in level for peer in node(name).out_neighbours.name.collect()]
                return [peer for name in level for peer in node(name).in_neighbours.name.collect()]

            return list(spread(question.start, case.steps, expand))

        return ask

    def component(self, down: bool) -> Ask:
        search: Any = raphtory.algorithms.out_component if down else raphtory.algorithms.in_component

        def ask(question: Question) -> list[str]:
            found = search(self.graph.snapshot_at(question.at).node(question.start))
            return [name for name in found.nodes().name.collect() if name != question.start]

        return ask

    def paths(self) -> dict[str, Ask]:
        return {"from both ends": lambda it: meet(it.start, it.goal, partial(edges, self.graph.snapshot_at(it.at)))}

    def trees(self, case: Case) -> dict[str, Ask]:
        return {"by levels": lambda it: tree(it.start, case, partial(edges, self.graph.snapshot_at(it.at)))}

    def writer(self) -> Commit:
        def commit(batch: Batch) -> None:
            for source, target in batch.reads:
                self.graph.add_edge(batch.since, source, target)

        return commit
