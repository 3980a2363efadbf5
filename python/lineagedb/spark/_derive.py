"""From raw events to the tables of an export, with a store on each executor."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from pathlib import Path

import pyarrow.parquet
from pyspark import RDD, StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

import lineagedb
from lineagedb._sources import rules_text

from . import _spellings
from ._routing import STAND_INS, one_each, routed

TABLES = ("nodes", "aliases", "edges", "runs", "run_inputs", "run_outputs", "run_summaries")
SHARED_TABLES = ("nodes", "aliases", "edges")
"""Those in which several partitions may have the same row."""


@dataclass
class Engine:
    """What each executor does with a partition."""

    shared: list[str]
    manifests: list[tuple[str, dict[str, bytes]]]
    naming: str | None
    skip_invalid: bool
    now: datetime

    def export(self, lines: Iterable[str], folder: Path) -> Path:
        with (folder / "events.jsonl").open("w", encoding="utf-8") as file:
            file.writelines(f"{it}\n" for it in lines)
        with lineagedb.open(folder / "store") as db:
            if self.naming is not None:
                db.naming(self.naming)
            # The partition that has the event of a bad symlink reports it.
            db.ingest("\n".join(self.shared).encode(), skip_invalid=True, allow_empty=True)
            # A partition is only a part of the load, and may have none of its good events.
            db.ingest(folder / "events.jsonl", skip_invalid=self.skip_invalid, allow_empty=True)
            for number, (namespace, files) in enumerate(self.manifests):
                (project := folder / str(number)).mkdir()
                for name, contents in files.items():
                    (project / name).write_bytes(contents)
                db.ingest(project / next(iter(files)), dbt=True, namespace=namespace)
            db.export(folder / "tables")
        return folder / "tables"

    def rows(self, partition: Iterable[tuple[int, str]]) -> Iterator[_spellings.Row]:
        with tempfile.TemporaryDirectory() as folder:
            tables = self.export((line for _, line in partition), Path(folder))
            stand_ins = set()
            for table in TABLES:
                for batch in pyarrow.parquet.ParquetFile(tables / f"{table}.parquet").iter_batches():
                    for row in batch.to_pylist():
                        if table == "nodes" and row["namespace"] == STAND_INS:
                            stand_ins.add(row["id"])
                        elif row.get("known_to") is None and row.get("job_id", row.get("target_id")) not in stand_ins:
                            yield table, row | {"known_from": self.now} if table == "edges" else row

    def run(self, partitions: RDD[tuple[int, str]]) -> RDD[_spellings.Row]:
        sent = partitions.context.broadcast(self)
        return partitions.mapPartitions(lambda it: sent.value.rows(it)).persist(StorageLevel.DISK_ONLY)


def artifacts(manifest: str | Path) -> dict[str, bytes]:
    """A manifest's file, and then any catalog beside it."""
    path = Path(manifest)
    places = [path, path / "manifest.json", path / "manifest.json.gz", path / "target/manifest.json"]
    path = next((it for it in places if it.is_file()), path)
    return {it.name: it.read_bytes() for it in [path, *sorted(path.parent.glob("catalog*.json*"))]}


def derive(
    spark: SparkSession,
    events: str | list[str] | DataFrame,
    out: str,
    *,
    partitions: int | None = None,
    manifests: Sequence[tuple[str | Path, str]] = (),
    naming: str | Path | None = None,
    skip_invalid: bool = False,
) -> None:
    """Writes under `out` the tables of nodes, edges and runs that `export` would, had one store loaded all the events.

    `events` is the paths of JSON lines, or a data frame whose first column has each event's JSON. `manifests` are the
    paths of dbt's, each with its namespace, and `naming` is rules as TOML or its path. Both are read on the driver. Choose
    enough `partitions` for each to fit on an executor's disk. Every edge is known from the time of this call.
    """
    frame = events if isinstance(events, DataFrame) else spark.read.text(events)
    lines = frame.rdd.flatMap(lambda row: one_each(row[0]))
    rules = rules_text(naming)
    by_partition, shared = routed(lines, partitions or spark.sparkContext.defaultParallelism, rules)
    projects = [(namespace, artifacts(path)) for path, namespace in manifests]
    engine = Engine(shared, projects, rules, skip_invalid, datetime.now(timezone.utc))
    with tempfile.TemporaryDirectory() as folder:
        # A fault in the rules or a manifest shows here, before any executor meets it.
        empty = engine.export([], Path(folder))
        schemas = {it: from_arrow_schema(pyarrow.parquet.read_schema(empty / f"{it}.parquet")) for it in TABLES}

    rows = engine.run(by_partition)
    # Which columns are one depends on which tables are.
    for missing in (lambda it: _spellings.of_tables(it, rules), _spellings.of_columns):
        if spellings := missing(rows):
            rows.unpersist()
            engine = replace(engine, shared=engine.shared + spellings)
            rows = engine.run(by_partition)
    # By default Spark writes times in a form that has no zone.
    setting = "spark.sql.parquet.outputTimestampType"
    usual = spark.conf.get(setting)
    spark.conf.set(setting, "TIMESTAMP_MICROS")
    try:
        for table, schema in schemas.items():
            own = rows.filter(lambda it, table=table: it[0] == table).values()  # type: ignore[misc]
            whole = spark.createDataFrame(own.map(lambda row: tuple(row.values())), schema)
            (whole.distinct() if table in SHARED_TABLES else whole).write.parquet(f"{out}/{table}.parquet")
    finally:
        spark.conf.set(setting, str(usual))
        rows.unpersist()
