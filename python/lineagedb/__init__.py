"""An embedded graph database for data lineage over time.

>>> db = lineagedb.open("lineage.db")
>>> db.ingest("events.jsonl")
>>> db.downstream("staging.orders", at="7 days ago", kind="dataset").names()
"""

import os

from . import _native
from ._answer import Answer
from ._database import Batch, Database, connect, open, sql
from ._errors import (
    AmbiguousError,
    BadRequestError,
    BusyError,
    CancelledError,
    ClosedError,
    CompactedError,
    DamagedError,
    DeniedError,
    Error,
    ForkedError,
    InvalidInputError,
    IoError,
    NoStoreError,
    NotFoundError,
    ReadOnlyError,
    StaleSnapshotError,
    UnknownsWarning,
    WrongFormatError,
)
from ._questions import Snapshot
from ._tables import Table

__all__ = [
    "AmbiguousError",
    "Answer",
    "BadRequestError",
    "Batch",
    "BusyError",
    "CancelledError",
    "ClosedError",
    "CompactedError",
    "DamagedError",
    "Database",
    "DeniedError",
    "Error",
    "ForkedError",
    "InvalidInputError",
    "IoError",
    "NoStoreError",
    "NotFoundError",
    "ReadOnlyError",
    "Snapshot",
    "StaleSnapshotError",
    "Table",
    "UnknownsWarning",
    "WrongFormatError",
    "connect",
    "open",
    "sql",
]
__version__ = _native.VERSION

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_native.note_fork)
