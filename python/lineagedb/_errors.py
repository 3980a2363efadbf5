"""An exception for each kind of error."""

import json
from collections.abc import Sequence


class Error(Exception):
    """The base of all. A word in backticks in its message is a keyword, or a method to call next."""

    candidates: Sequence[dict[str, str]] = ()
    """The nodes that a name may have meant."""


class InvalidInputError(Error, ValueError):
    """An event, a row, a time or an argument is not acceptable. It changed nothing."""


class BadRequestError(Error, ValueError):
    """A keyword is unknown or malformed, does not fit the others, or cannot be used through a server."""


class NotFoundError(Error, LookupError):
    """Nothing has that name or id. `candidates` may hold near names."""


class AmbiguousError(Error, LookupError):
    """Several nodes have that name. `candidates` holds them."""


class NoStoreError(Error, FileNotFoundError):
    """There is no store at the path."""


class WrongFormatError(Error):
    """The file is not a store, or is in a format that this release cannot read."""


class DamagedError(Error):
    """Stored bytes are not what was written."""


class BusyError(Error, TimeoutError):
    """Another writer held the store for too long, or the server has too much in hand."""


class ReadOnlyError(Error, PermissionError):
    """The store was opened for reading only."""


class DeniedError(Error, PermissionError):
    """The server wants a token, or another one."""


class CompactedError(Error):
    """The answer, or the change, needs history that compaction has removed."""


class CancelledError(Error):
    """The question passed the server's deadline."""


class IoError(Error, OSError):
    """A file could not be read or written, or the server could not be reached."""


class ClosedError(Error, ValueError):
    """The database or the snapshot is closed."""


class ForkedError(Error, RuntimeError):
    """The database was opened before the process forked."""


class StaleSnapshotError(Error):
    """The server has had a commit since the snapshot, and this question takes no `known_at`."""


def of_kind(kind: str, message: str, candidates: str) -> Error:
    name = kind.title().replace("_", "") + "Error"
    error = next((it for it in Error.__subclasses__() if it.__name__ == name), Error)(message)
    error.candidates = json.loads(candidates)
    return error


class UnknownsWarning(UserWarning):
    """The rows of an answer were used, and possible edges reach nodes that they lack."""
