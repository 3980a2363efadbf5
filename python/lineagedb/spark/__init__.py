"""Lineage in Spark, for history that outgrows one machine. Each executor needs lineagedb and pyarrow.

`derive` turns raw events into the tables of an export, and `reach` asks many questions of such tables at once.
"""

from ._derive import derive
from ._reach import reach

__all__ = ["derive", "reach"]
