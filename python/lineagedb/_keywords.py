"""How Python's values become those of a request."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from datetime import date, datetime, timedelta, timezone
from typing import Any

from ._declared import AGES, WINDOWS
from ._errors import BadRequestError
from ._types import Time


def instant(time: Time) -> str:
    if isinstance(time, timedelta):
        return f"{age(time)} ago"
    if isinstance(time, datetime):
        return (time.astimezone(timezone.utc) if time.tzinfo else time.replace(tzinfo=timezone.utc)).isoformat()
    return str(time)


def age(length: timedelta) -> str:
    if length < timedelta():
        raise BadRequestError(f"a length of time counts back from now, and {length!r} is negative")
    return f"{round(length.total_seconds())} seconds"


def plain(keyword: str, value: Any) -> Any:
    if keyword in WINDOWS and isinstance(value, tuple | list):
        return "..".join("" if it is None else instant(it) for it in value)
    if isinstance(value, timedelta) and keyword in WINDOWS | AGES:
        return age(value)
    if isinstance(value, date | timedelta) or type(value).__name__ == "datetime64":
        return instant(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return [f"{name}={instant(it)}" for name, it in value.items()] if keyword == "namespace" else value
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else value


def settled(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """As JSON has them. `from` is a word of Python's, so it is written `from_`."""
    return {keyword.removesuffix("_"): plain(keyword, value) for keyword, value in keywords.items()}


def encoded(request: Mapping[str, Any]) -> str:
    def unusual(value: Any) -> Any:
        # NumPy's numbers, and sets of columns.
        return value.item() if hasattr(value, "item") else list(value)

    return json.dumps(request, default=unusual)
