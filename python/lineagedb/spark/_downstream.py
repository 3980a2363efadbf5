"""What was downstream of many nodes at one time, over the Parquet exports of one store or several."""

from datetime import datetime

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as f


def merged_ids(aliases: DataFrame) -> dict[int, int]:
    """One id for all the names of a node. A store may know an alias that the others do not.

    Few nodes have aliases, so the driver works this out.
    """
    parents: dict[int, int] = {}

    def root(node: int) -> int:
        while node in parents:
            node = parents[node]
        return node

    for alias, listed in sorted(aliases.select("id", "node_id").distinct().collect()):
        if root(alias) != root(listed):
            parents[root(alias)] = root(listed)
    return {node: root(node) for node in parents}


def downstream(spark: SparkSession, exports: list[str], starts: list[str], at: datetime) -> DataFrame:
    """A row for each of the `starts` and each node that it reaches: start, kind, namespace, name, column.

    A start is the `namespace/name` of a dataset or a job.
    """
    nodes, aliases, edges = (
        spark.read.parquet(*(f"{folder}/{table}.parquet" for folder in exports))
        for table in ("nodes", "aliases", "edges")
    )
    merged = f.broadcast(spark.createDataFrame(list(merged_ids(aliases).items()), "old long, new long"))

    def merge(frame: DataFrame, column: str) -> DataFrame:
        joined = frame.join(merged, f.col(column) == f.col("old"), "left")
        return joined.withColumn(column, f.coalesce("new", column)).drop("old", "new")

    began = f.col("valid_from").isNull() | (f.col("valid_from") <= f.lit(at))
    unended = f.col("valid_to").isNull() | (f.lit(at) < f.col("valid_to"))
    held = edges.where(f.col("known_to").isNull() & began & unended).select("source_id", "target_id")
    held = merge(merge(held, "source_id"), "target_id").distinct().cache()

    names = nodes.unionByName(aliases, allowMissingColumns=True).where(f.col("column").isNull())
    names = names.select(f.concat_ws("/", "namespace", "name").alias("start"), "id")
    origins = merge(names.where(f.col("start").isin(starts)), "id").distinct().localCheckpoint()
    if unknown := set(starts) - {row.start for row in origins.collect()}:
        raise ValueError(f"no export has {sorted(unknown)}; write each start as namespace/name")

    # All starts advance together, an edge a round. A checkpoint keeps the plan from growing with the rounds.
    seen = frontier = origins
    while not frontier.isEmpty():
        step = frontier.join(held, f.col("id") == f.col("source_id")).select("start", f.col("target_id").alias("id"))
        frontier = step.subtract(seen).localCheckpoint()
        seen = seen.union(frontier).localCheckpoint()
    return seen.subtract(origins).join(nodes.distinct(), "id").select("start", "kind", "namespace", "name", "column")
