"""A store, in a file or behind a server."""

from __future__ import annotations

import json
import os
import weakref
from collections.abc import Iterator
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from . import _declared, _native
from . import _keywords as k
from ._answer import Answer
from ._errors import BadRequestError, ClosedError
from ._questions import Questions, Snapshot
from ._sources import event_texts, rules_text, sources_of
from ._types import Format, Path

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


def open(
    path: Path = ":memory:",
    *,
    read_only: bool = False,
    create: bool = True,
    memory: int = 512,
    busy_timeout: float = 30,
    check_pages: bool = False,
) -> Database:
    """Opens the store in a file, which is made if it is missing. Other processes may have it open too.

    `memory` is for caches, in MiB. `busy_timeout` is how many seconds to wait for another writer.
    `check_pages` reads the whole file first, to find damage in pages that no question reads.
    """
    file = None if path == ":memory:" else os.path.abspath(path)
    patience = timedelta(seconds=busy_timeout)
    return Database(_native.Handle.open(file, read_only, create, memory << 20, patience, check_pages), file)


def connect(url: str | None = None, *, token: str | None = None, timeout: float | None = None) -> Database:
    """Uses the store of `lineagedb serve`. The defaults are LINEAGEDB_URL and LINEAGEDB_TOKEN. Nothing is sent yet.

    `timeout` is how many seconds to wait for an answer. By default it is 120, and a load or a change has no limit.
    """
    url = url or os.environ.get("LINEAGEDB_URL")
    if not url:
        raise BadRequestError("give the server's `url`, or set LINEAGEDB_URL")
    token = token or os.environ.get("LINEAGEDB_TOKEN") or os.environ.get("LINEAGEDB_READ_TOKEN")
    return Database(_native.Handle.connect(url, token, None if timeout is None else timedelta(seconds=timeout)), None)


def sql(text: str, **keywords: Unpack[_declared.SqlKeywords]) -> Answer:
    """The lineage of a script, with no store. `tables` has all the columns of each, in order."""
    return Answer("sql", json.loads(_native.sql(k.encoded({"text": text, **keywords}))))


class Database(Questions, _declared.Acting):
    """From `open` or `connect`. Threads may share it, and a child process must open its own.

    Each method is a command, and each keyword one of its flags: `lineagedb COMMAND --help` describes them.
    """

    def __init__(self, handle: _native.Handle, path: str | None) -> None:
        super().__init__(handle)
        self._path = path
        # This also runs at the exit, when a daemon thread may still hold the store.
        self._finish = weakref.finalize(self, handle.finish)

    sql = staticmethod(sql)

    def close(self) -> None:
        """Commits what was recorded, and lets go of the store. Answers can still be read."""
        self._finish()
        super().close()

    def snapshot(self) -> Snapshot:
        """The store as it stands, for several questions that must agree."""
        return Snapshot(self._handle)

    def ingest(
        self,
        data: Any,
        *,
        format: Format | None = None,
        dbt: bool = False,
        sql: bool = False,
        name: str | None = None,
        **keywords: Unpack[_declared.IngestKeywords],
    ) -> Answer:
        """Loads files and folders, bytes or an open file, or an edge list in a data frame or a list of dicts.

        The names of files say what they hold, unless `format`, `dbt` or `sql` does. SQL in bytes needs a `name`, which is
        that of its job: a later text of the same name replaces it.
        """
        return self._call("ingest", keywords, sources_of(data, "dbt" if dbt else "sql" if sql else format, name))

    def record(self, *events: Any, commit: bool = False) -> Answer:
        """Records OpenLineage events, all or none, and returns when they are durable.

        Each is a dict, JSON text, or an event of openlineage-python. Every later question sees them, and no batch
        holds them up. With `commit`, it also waits for a commit that has them, and gives its number.
        """
        texts = event_texts(events)
        if not texts:
            raise BadRequestError("give some events")
        return Answer("record", json.loads(self._handle.record(texts, commit)))

    def batch(self) -> Batch:
        """Gathers events, and records them in one commit at the end of a `with`, unless that raises."""
        return Batch(self)

    def wait(self, after: int | None = None, *, timeout: float | timedelta = 30, limit: int | None = None) -> Answer:
        """Waits for the commit after `after`, or the next. Its rows are the edges that the commit changed."""
        seconds = timeout.total_seconds() if isinstance(timeout, timedelta) else timeout
        return self._call("wait", {"after": after, "timeout": min(seconds, 1e9), "limit": limit})

    def watch(self, after: int | None = None, *, limit: int | None = None) -> Iterator[Answer]:
        """Each commit after `after`, or from this call on, as `wait` gives it. It never ends."""

        def commits(last: int | None) -> Iterator[Answer]:
            while True:
                answer = self.wait(last, limit=limit)
                last = answer.commit
                if answer["committed"]:
                    yield answer

        return commits(self.log(limit=1).commit if after is None else after)

    def check(
        self, rules: Path | None = None, *, dbt: Path | None = None, **keywords: Unpack[_declared.CheckKeywords]
    ) -> Answer:
        """Holds the lineage, or the proposed manifest `dbt`, against rules: TOML or its path. See `answer.passed`."""
        return self._call("check", {"rules": rules_text(rules), **keywords}, sources_of(dbt, "dbt") if dbt else [])

    def naming(self, rules: Path | None = None, *, standard: bool = False, dry_run: bool = False) -> Answer:
        """The naming rules. With `rules`, as TOML or its path, or with `standard`, it sets them."""
        if rules is None and not standard:
            return super().naming()
        return self._call("set-naming", {"rules": rules_text(rules), "standard": standard, "dry_run": dry_run})

    def retention(self, *, clear: bool = False, namespace: str | None = None) -> Answer:
        """The retention policy that compaction has stored. `clear` removes it, or only the rule of a `namespace`."""
        return self._call("clear-retention", {"namespace": namespace}) if clear else super().retention()

    def verify(self) -> Answer:
        """Reads the whole file, and checks it. Not through a server."""
        if self._path is None:
            raise BadRequestError("verify works on files, and cannot be done through a server or in memory")
        return self._call("verify", {"path": self._path})


class Batch:
    """Events that are recorded together, or not at all."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._events: list[str] | None = []
        self.receipt: Answer | None = None
        """What came of the commit, once there has been one."""

    def record(self, *events: Any) -> None:
        if self._events is None:
            raise ClosedError("this batch has ended; begin another")
        self._events.extend(event_texts(events))

    def commit(self) -> Answer | None:
        events, self._events = self._events, None
        if events:
            self.receipt = self._database.record(events, commit=True)
        return self.receipt

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None:
            self.commit()
        self._events = None
