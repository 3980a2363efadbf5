"""Lineage in Spark, for history that outgrows one machine. Each executor needs lineagedb and pyarrow.

`derive` turns raw events into the tables of an export, and `downstream` asks many questions of such tables at once.
"""

from ._derive import derive
from ._downstream import downstream

__all__ = ["derive", "downstream"]
