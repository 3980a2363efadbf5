"""What Python's values may be, where a request has only text."""

import os
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from typing import Literal

Time = str | datetime | date | timedelta
"""Text such as "7 days ago". A date is its midnight, a time with no zone is in UTC, and a length is that long ago."""
Window = str | date | timedelta | tuple[Time | None, Time | None]
"""Text such as "last week". A date is that day, a length ends now, and a pair is from and until, with None for open."""
Age = str | timedelta
Names = str | Iterable[str]
Path = str | os.PathLike[str]
Catalog = Literal["datahub", "snowflake", "databricks", "bigquery", "atlas", "amundsen", "dataplex"]
Format = Literal["json", "csv", "tsv", "dbt", "sql", "queries"] | Catalog
