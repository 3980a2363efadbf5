"""A transport for openlineage-python that writes straight to a store's file, so that no server is needed.

In `openlineage.yml`, or as `OPENLINEAGE__TRANSPORT__TYPE` and `OPENLINEAGE__TRANSPORT__PATH`:

    transport:
      type: lineagedb.openlineage.Transport
      path: /data/lineage.db
"""

from __future__ import annotations

import logging
import os
from dataclasses import dataclass
from typing import Any

from openlineage.client import transport

import lineagedb

log = logging.getLogger(__name__)


@dataclass
class Config(transport.Config):
    path: str
    busy_timeout: float = 30
    """How many seconds to wait for another writer."""

    @classmethod
    def from_dict(cls, params: dict[str, Any]) -> Config:
        path = params.get("path") or os.environ.get("LINEAGEDB")
        if not path:
            raise lineagedb.BadRequestError("the lineagedb transport needs a `path`, or LINEAGEDB")
        return cls(str(path), float(params.get("busy_timeout", cls.busy_timeout)))


class Transport(transport.Transport):
    """Each event is durable when `emit` returns."""

    kind = "lineagedb"
    config_class = Config

    def __init__(self, config: Config) -> None:
        self.config = config
        self._path = os.path.abspath(config.path)

    def emit(self, event: Any) -> None:
        # Airflow forks for each event, and an open store does not outlive a fork.
        with lineagedb.open(self._path, busy_timeout=self.config.busy_timeout) as db:
            for note in db.record(event).notes:
                log.warning("%s", note["text"])
