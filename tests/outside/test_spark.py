"""`lineagedb.spark.derive`, on two executor processes, gives the tables of one store."""

import json
import os
import random
import sys
import uuid

import duckdb
import lineagedb
import pytest
from conftest import ROOT, event
from lineagedb.spark import derive
from pyspark.sql import SparkSession


def history(seed):
    """Jobs whose runs have parents in other jobs, and whose tables are renamed and have symlinks."""
    chance, parents = random.Random(seed), []

    def dataset():
        name = f"t{chance.randrange(40)}"
        other = {"namespace": "db", "name": f"t{chance.randrange(40)}"}
        facets = chance.choices(
            [
                {},
                {"symlinks": {"identifiers": [{"namespace": "lake", "name": f"files/{name}", "type": "TABLE"}]}},
                {"lifecycleStateChange": {"lifecycleStateChange": "RENAME", "previousIdentifier": other}},
                {"columnLineage": {"fields": {"id": {"inputFields": [other | {"field": "id"}]}}}},
            ],
            [100, 2, 1, 10],
        )[0]
        return {"namespace": "db", "name": name, "facets": facets}

    for hour in range(600):
        run = {"runId": str(uuid.UUID(int=chance.getrandbits(128)))}
        sent = {"run": run, "job": {"namespace": "jobs", "name": f"job{chance.randrange(30)}"}}
        if hour % 100 == 0:
            parents.append(run["runId"])
            sent["job"]["name"], hour = "dag", hour + 99
        else:
            sent |= {"inputs": [dataset()], "outputs": [dataset()]}
            run["facets"] = {"parent": {"run": {"runId": parents[-1]}}} if chance.random() < 0.8 else {}
        time = f"2026-01-{1 + hour // 24:02}T{hour % 24:02}:{chance.randrange(60):02}:00Z"
        yield json.dumps(sent | {"eventTime": time, "eventType": chance.choice(["COMPLETE"] * 9 + ["FAIL"])})


@pytest.fixture(scope="module")
def spark():
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    builder = SparkSession.builder.master("local-cluster[2,1,1024]").config("spark.ui.enabled", "false")
    with builder.config("spark.sql.shuffle.partitions", "2").getOrCreate() as session:
        yield session


def rows(folder, table):
    files = folder / f"{table}.parquet"
    found = duckdb.read_parquet(str(files / "*.parquet" if files.is_dir() else files))
    if table == "edges":
        found = found.filter("known_to is null").project("* exclude (known_from)")
    return sorted(found.fetchall(), key=repr)


def test_two_executors_give_the_tables_of_one_store(spark, tmp_path):
    queries = [
        event(f"2026030{day}_093000_0004{day}_ab3de", f"in{day}", "rebuilt", f"2026-03-0{day}T00:00:00Z")
        for day in range(1, 6)
    ]
    for query in queries:
        query["outputs"][0]["facets"] = {"lifecycleStateChange": {"lifecycleStateChange": "OVERWRITE"}}
    (tmp_path / "random.jsonl").write_text("\n".join([*history(1), json.dumps(queries)]))
    paths = [
        str(it)
        for it in [tmp_path / "random.jsonl", *ROOT.glob("examples/*/events.jsonl"), ROOT / "examples/lake.jsonl"]
    ]
    manifests = [(ROOT / "examples/shop" / name, "duckdb://shop") for name in ("earlier.json", "manifest.json")]
    with lineagedb.open() as db:
        db.naming(standard=True)
        db.ingest(paths)
        db.ingest([path for path, _ in manifests], dbt=True, namespace="duckdb://shop")
        db.export(tmp_path / "one")
    derive(spark, paths, str(tmp_path / "many"), partitions=5, manifests=manifests, naming="standard = true")

    assert len(spark.sparkContext._jsc.sc().statusTracker().getExecutorInfos()) == 3, "the driver and two executors"
    assert len(rows(tmp_path / "one", "edges")) > 1000
    for table in "edges", "nodes", "runs", "run_inputs", "run_outputs":
        assert rows(tmp_path / "many", table) == rows(tmp_path / "one", table), table
