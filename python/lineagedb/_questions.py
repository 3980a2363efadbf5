"""The questions, which a database and a snapshot both answer."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from . import _declared, _native
from . import _keywords as k
from ._answer import Answer
from ._errors import BusyError, ClosedError, ReadOnlyError, StaleSnapshotError
from ._sources import Source
from ._tables import Table, in_duckdb
from ._types import Names

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

PAGED = ("runs", "events")
PAGE = 10_000


class Questions(_declared.Asking):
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
        data: dict[str, Any] = json.loads(self._handle.call(operation, k.encoded(request), sources))
        return data

    def _call(self, operation: str, keywords: Mapping[str, Any], sources: list[Source] | None = None) -> Answer:
        request = k.settled(keywords)
        if operation in PAGED and request.get("limit") is None and not request.get("outputs"):
            return Answer(operation, self._all_pages(operation, request), self._handle, request)
        data = self._json(operation, request, sources or [])
        return Answer(operation, data, self._handle, request)

    def _all_pages(self, operation: str, request: dict[str, Any]) -> dict[str, Any]:
        """A data frame has no place to say that there are more, so with no `limit` it has all."""
        data = self._json(operation, request | {"limit": PAGE}, [])
        while data.get("next"):
            page = self._json(operation, request | {"limit": PAGE, "after": data["next"]}, [])
            data[operation] += page[operation]
            data["next"] = page["next"]
        data["notes"] = [it for it in data["notes"] if it["code"] != "capped"]
        return data

    def _ask(self, operation: str, ends: dict[str, Any], keywords: Any) -> Answer:
        """For a question that is not plain as it was written. It may be, once its times are text."""
        request = k.settled(keywords)
        if any(not isinstance(keywords.get(it), str | None) for it in ("at", "during", "flow")):
            name, *goal = ends.values()
            if (nodes := self._handle.nodes(operation, name, request, *goal)) is not None:
                return Answer(operation, None, self._open, request | ends, nodes)
        return self._call(operation, request | ends)

    def downstream(self, name: Names, **keywords: Unpack[_declared.DownstreamKeywords]) -> Answer:
        """What some nodes feed. A name may be the end of a dotted one, have `*`, or be `table#column`."""
        handle = self._open or self._handle
        if (nodes := handle.nodes("downstream", name, keywords)) is None:
            return self._ask("downstream", {"name": name}, keywords)
        return Answer("downstream", None, handle, {"name": name, **keywords}, nodes)

    def upstream(self, name: Names, **keywords: Unpack[_declared.UpstreamKeywords]) -> Answer:
        """What feeds some nodes."""
        handle = self._open or self._handle
        if (nodes := handle.nodes("upstream", name, keywords)) is None:
            return self._ask("upstream", {"name": name}, keywords)
        return Answer("upstream", None, handle, {"name": name, **keywords}, nodes)

    def path(self, from_: str, to: str, **keywords: Unpack[_declared.PathKeywords]) -> Answer:
        """Finds one shortest path from one node to another."""
        ends = {"from": from_, "to": to}
        if (nodes := self._handle.nodes("path", from_, keywords, to)) is None:
            return self._ask("path", ends, keywords)
        return Answer("path", None, self._open, {**ends, **keywords}, nodes)

    def tables(self, *names: str) -> dict[str, Table]:
        """The tables of an export, with no files: those named, or all."""
        return {name: Table(rows) for name, rows in self._handle.tables(list(names))}

    def to_duckdb(self) -> Any:
        """A DuckDB connection that has a copy of all the tables, and the macros that give them as of a time."""
        return in_duckdb(self.tables())


class Snapshot(Questions):
    """The store at one moment, whatever is written meanwhile. Close it soon: the file grows while it is open."""

    commit: int

    def __init__(self, handle: _native.Handle) -> None:
        own = handle.snapshot()
        super().__init__(own or handle)
        log = super()._json("log", {"limit": 1}, [])
        if own is None and "uncommitted" in log:
            # A server can go back only to a commit.
            with contextlib.suppress(BusyError, ReadOnlyError):
                log = super()._json("fold", {}, [])
        self.commit = log["commit"]
        self._uncommitted = log.get("uncommitted")

    def _json(self, operation: str, request: dict[str, Any], sources: list[Source]) -> dict[str, Any]:
        # A server keeps no snapshot, but can answer most questions as it knew them.
        data = super()._json(operation, request, sources)
        if (data.get("commit"), data.get("uncommitted")) == (self.commit, self._uncommitted):
            return data
        if request.get("known_at") is not None and data.get("commit", 0) <= self.commit:
            return data
        if self._uncommitted or "known_at" not in dict(_native.operations())[operation]:
            raise StaleSnapshotError(f"`{operation}` cannot be asked as of commit {self.commit}; take a new snapshot")
        data = super()._json(operation, request | {"known_at": self.commit}, sources)
        data.pop("known_at", None)
        return data
