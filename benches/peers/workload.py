"""The workload that workload.rs writes, and what a peer must offer to run it."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from zlib import crc32

FOREVER = 2**31 - 1
"""The end of an edge that still holds, in seconds like every time here."""


@dataclass(frozen=True, slots=True)
class Question:
    start: str
    goal: str
    at: int
    count: int
    digest: int

    def accepts(self, names: list[Any]) -> bool:
        if len(names) != self.count:
            return False
        if isinstance(names[0], tuple):
            names = [f"{at} {name} {depth} {parent}" for at, (name, depth, parent) in enumerate(names)]
        if self.goal:
            return (names[0], names[-1]) == (self.start, self.goal)
        return sum(map(crc32, map(str.encode, names))) == self.digest


@dataclass(frozen=True)
class Case:
    name: str
    task: Literal["reach", "path", "fresh", "cold", "tree", "busy"]
    down: bool
    steps: int | None
    edges_in_a_hop: int
    page: list[int] | None
    questions: list[Question]

    @property
    def hops(self) -> int | None:
        return self.steps and -(-self.steps // self.edges_in_a_hop)


@dataclass(frozen=True)
class Batch:
    since: int
    reads: list[list[str]]


@dataclass(frozen=True)
class Workload:
    nodes: int
    edges: int
    cases: list[Case]
    batches: list[Batch]
    pace: float

    @staticmethod
    def read(folder: Path) -> "Workload":
        raw = json.loads((folder / "workload.json").read_text())
        for case in raw["cases"]:
            case["questions"] = [Question(**question) for question in case["questions"]]
        raw["cases"] = [Case(**case) for case in raw["cases"]]
        raw["batches"] = [Batch(**batch) for batch in raw["batches"]]
        return Workload(**raw)


Ask = Callable[[Question], list[Any]]
Commit = Callable[[Batch], None]


class Peer(ABC):
    """A database in an empty folder. It may load on every core, and answers on one."""

    version: str

    @abstractmethod
    def __init__(self, folder: Path) -> None: ...

    def close(self) -> None:  # noqa: B027
        """Removes what it has stored outside its folder."""

    @abstractmethod
    def load(self, edges: Path) -> None:
        """Parse the edge list, and leave it on disk ready for questions."""

    @abstractmethod
    def reach(self, case: Case) -> dict[str, Ask]:
        """The best ways to list the names within `case.steps` edges of a start, without the start."""

    @abstractmethod
    def paths(self) -> dict[str, Ask]:
        """The best ways to list the names along one shortest path, with both ends."""

    @abstractmethod
    def trees(self, case: Case) -> dict[str, Ask]:
        """The best ways to list the datasets within `case.hops`, each with its depth and the least of its parents.

        They are in the order of depth and name, and only those of `case.page`.
        """

    def first_questions(self, case: Case) -> dict[str, Ask]:
        """As `reach`, where each question opens the file and closes it. None if just to open it takes far longer."""
        return {}

    @abstractmethod
    def writer(self) -> Commit:
        """How to add a batch from another thread, while this one reads."""
