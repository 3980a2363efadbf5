"""The questions, which a database and a snapshot both answer."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from . import _keywords as k
from . import _native
from ._answer import LISTINGS, Answer
from ._errors import ClosedError, StaleSnapshotError
from ._sources import Source

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

PLAIN = frozenset(["at", "depth", "kind"])
"""The keywords of a traversal whose names are found without its JSON."""


class Questions:
    """Each method is a command, and each keyword one of its flags: `lineagedb COMMAND --help` describes them."""

    def __init__(self, handle: _native.Handle) -> None:
        self._open: _native.Handle | None = handle

    def close(self) -> None:
        """Lets go of the store. Answers can still be read, and the file closes once those that list nodes are gone too."""
        self._open = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _handle(self) -> _native.Handle:
        if self._open is None:
            raise ClosedError("this is closed; open it again")
        return self._open

    def _json(self, operation: str, request: dict[str, Any], sources: list[Source]) -> dict[str, Any]:
        data: dict[str, Any] = json.loads(self._handle.call(operation, k.encoded(request), sources, None))
        return data

    def _call(self, operation: str, keywords: Mapping[str, Any], sources: list[Source] | None = None) -> Answer:
        request = k.settled(keywords)
        data = self._json(operation, request, sources or [])
        return Answer(operation, data, self._handle if operation in LISTINGS else None, request)

    def _reach(self, operation: str, name: k.Names, keywords: Any) -> Answer:
        at, depth, handle = keywords.get("at"), keywords.get("depth"), self._open
        is_plain = (
            type(name) is str
            and PLAIN.issuperset(keywords)
            and (depth is None or type(depth) is int and 0 <= depth < 1 << 32)
        )
        keywords["name"] = name
        if is_plain and handle is not None:
            if at is not None and type(at) is not str:
                at = keywords["at"] = k.plain("at", at)
                if type(at) is not str:
                    return self._call(operation, keywords)
            names = handle.names(operation == "downstream", keywords["name"], at, depth, keywords.get("kind"))
            if names is not None:
                return Answer(operation, None, handle, keywords, names)
        return self._call(operation, keywords)

    def downstream(self, name: k.Names, **keywords: Unpack[k.Reach]) -> Answer:
        """What some nodes feed. A name may be the end of a dotted one, have `*`, or be `table#column`."""
        return self._reach("downstream", name, keywords)

    def upstream(self, name: k.Names, **keywords: Unpack[k.Reach]) -> Answer:
        """What feeds some nodes."""
        return self._reach("upstream", name, keywords)

    def path(self, from_: str, to: str, **keywords: Unpack[k.Follow]) -> Answer:
        """One shortest path. `answer["found"]` says whether there is any."""
        return self._call("path", {"from": from_, "to": to, **keywords})

    def between(self, from_: str, to: str, **keywords: Unpack[k.Between]) -> Answer:
        """All that is downstream of one node and upstream of another."""
        return self._call("between", {"from": from_, "to": to, **keywords})

    def select(self, expression: k.Names, **keywords: Unpack[k.Select]) -> Answer:
        """The nodes that an expression in dbt's syntax selects, such as `tag:pii+`."""
        return self._call("select", {"expression": expression, **keywords})

    def diff(self, name: str, from_: k.Time, to: k.Time | None = None, **keywords: Unpack[k.Ways]) -> Answer:
        """What a node's lineage gained and lost between two times."""
        return self._call("diff", {"name": name, "from": from_, "to": to, **keywords})

    def run_diff(self, first: str, second: str) -> Answer:
        """How two runs differ."""
        return self._call("run-diff", {"first": first, "second": second})

    def history(self, name: str, **keywords: Unpack[k.History]) -> Answer:
        """Each change to a node's own edges."""
        return self._call("history", {"name": name, **keywords})

    def top(self, **keywords: Unpack[k.Top]) -> Answer:
        """The datasets with the most downstream."""
        return self._call("top", keywords)

    def log(self, **keywords: Unpack[k.Log]) -> Answer:
        """The commits, the latest first."""
        return self._call("log", keywords)

    def show(self, name: str, **keywords: Unpack[k.Show]) -> Answer:
        """A node's schema, owners, tags, aliases and facets. Its rows are the schema."""
        return self._call("show", {"name": name, **keywords})

    def search(self, text: k.Names, *, limit: int | None = None) -> Answer:
        """The datasets and jobs with this in their names."""
        return self._call("search", {"text": text, "limit": limit})

    def stats(self) -> Answer:
        """How much the store holds."""
        return self._call("stats", {})

    def runs(self, name: str | None = None, **keywords: Unpack[k.Runs]) -> Answer:
        """The runs of a job or a dataset, or all, or the one with this id."""
        return self._call("runs", {"name": name, **keywords})

    def trace(self, name: str, **keywords: Unpack[k.Trace]) -> Answer:
        """Which runs made a dataset what it was."""
        return self._call("trace", {"name": name, **keywords})

    def taint(self, name: k.Names | None = None, **keywords: Unpack[k.Taint]) -> Answer:
        """Where bad data went, and which jobs to run again."""
        return self._call("taint", {"name": name, **keywords})

    def doctor(self, *, limit: int | None = None) -> Answer:
        """What looks wrong. `answer["naming"]` is a file of rules that mends what rules can."""
        return self._call("doctor", {"limit": limit})

    def naming(self) -> Answer:
        """The naming rules."""
        return self._call("naming", {})

    def overrides(self) -> Answer:
        """The corrections made by hand."""
        return self._call("overrides", {})

    def retention(self) -> Answer:
        """The retention policy that compaction has stored."""
        return self._call("retention", {})

    def export(self, folder: k.Path, *, format: str = "parquet") -> Answer:
        """Writes nodes, edges and runs into a new folder: as parquet, csv, neo4j or datahub. Not by a server."""
        return self._call("export", {"folder": folder, "format": format})


class Snapshot(Questions):
    """The store after one commit, whatever is written meanwhile. Close it soon: the file grows while it is open."""

    commit: int

    def __init__(self, handle: _native.Handle) -> None:
        own = handle.snapshot()
        super().__init__(own or handle)
        self.commit = json.loads(self._handle.call("log", '{"limit": 1}', [], None))["commit"]

    def _json(self, operation: str, request: dict[str, Any], sources: list[Source]) -> dict[str, Any]:
        # A server keeps no snapshot, but can answer most questions as it knew them.
        data = super()._json(operation, request, sources)
        if (
            data.get("commit") == self.commit
            or request.get("known_at") is not None
            and data.get("commit", 0) < self.commit
        ):
            return data
        if "known_at" not in dict(_native.operations())[operation]:
            raise StaleSnapshotError(f"`{operation}` cannot be asked as of commit {self.commit}; take a new snapshot")
        data = super()._json(operation, request | {"known_at": self.commit}, sources)
        data.pop("known_at", None)
        return data
