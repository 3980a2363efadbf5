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
    """Jobs whose runs have parents in other jobs, and whose tables are renamed, have symlinks and are spelled freely."""
    chance, parents = random.Random(seed), []

    def table():
        number = chance.randrange(60)
        spellings = [f"SHOP.RAW.T{number}", f"shop.raw.t{number}", f"raw.t{number}", f"old.raw.t{number}"]
        return {"namespace": "snowflake://acme", "name": chance.choices(spellings, [40, 1, 1, 1])[0]}

    def dataset():
        name, other, column = table(), table(), chance.choice(["ID", "ID", "id"])
        facets = chance.choices(
            [
                {},
                {
                    "symlinks": {
                        "identifiers": [{"namespace": "lake", "name": f"files/{name['name']}", "type": "TABLE"}]
                    }
                },
                {"lifecycleStateChange": {"lifecycleStateChange": "RENAME", "previousIdentifier": other}},
                {"columnLineage": {"fields": {column: {"inputFields": [other | {"field": column}]}}}},
            ],
            [100, 2, 1, 10],
        )[0]
        return name | {"facets": facets}

    for hour in range(600):
        run = {"runId": str(uuid.UUID(int=chance.getrandbits(128)))}
        sent = {"run": run, "job": {"namespace": "jobs", "name": f"job{chance.randrange(30)}"}}
        kinds = ["COMPLETE"] * 9 + ["FAIL"]
        if hour % 100 == 0:
            parents.append(run["runId"])
            sent["job"]["name"], hour, kinds = "dag", hour + 99, ["START", "COMPLETE", "FAIL"]
        else:
            sent |= {"inputs": [dataset()], "outputs": [dataset()]}
            run["facets"] = {"parent": {"run": {"runId": parents[-1]}}} if chance.random() < 0.8 else {}
        time = f"2026-01-{1 + hour // 24:02}T{hour % 24:02}:{chance.randrange(60):02}:00Z"
        yield json.dumps(sent | {"eventTime": time, "eventType": chance.choice(kinds)})


def summary():
    """A run that names all that its children read and write."""
    children = [event(f"part{it}", f"raw{it}", f"staged{it}", "2026-03-01T00:00:00Z") for it in range(4)]
    parent = event("whole", "", "", "2026-03-01T01:00:00Z")
    for side in "inputs", "outputs":
        parent[side] = [child[side][0] for child in children]
    for child in children:
        child["run"]["facets"] = {"parent": {"run": parent["run"], "job": parent["job"]}}
    return [parent, *children]


def stand_ins():
    """Shards under a wildcard, and functions that other jobs define."""
    events = [event("sum", "day_*", "total")]
    for number in range(4):
        define, call = event(f"define{number}", "rates", "notes"), event(f"call{number}", "people", f"scores{number}")
        define["job"]["facets"] = {"sql": {"query": f"create function f{number}() as $$ select a from rates $$"}}
        call["job"]["facets"] = {"sql": {"query": f"insert into scores{number} select f{number}() as a from people"}}
        events += [event(f"shard{number}", "feed", f"day_{number}"), define, call]
    return events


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


@pytest.mark.parametrize("naming", [None, "standard = true"])
def test_two_executors_give_the_tables_of_one_store(spark, tmp_path, naming):
    queries = [
        event(f"2026030{day}_093000_0004{day}_ab3de", f"in{day}", "rebuilt", f"2026-03-0{day}T00:00:00Z")
        for day in range(1, 6)
    ]
    for query in queries:
        query["outputs"][0]["facets"] = {"lifecycleStateChange": {"lifecycleStateChange": "OVERWRITE"}}
    (tmp_path / "random.jsonl").write_text("\n".join([*history(1), json.dumps(queries + summary() + stand_ins())]))
    paths = [
        str(it)
        for it in [tmp_path / "random.jsonl", *ROOT.glob("examples/*/events.jsonl"), ROOT / "examples/lake.jsonl"]
    ]
    manifests = [(ROOT / "examples/shop" / name, "duckdb://shop") for name in ("earlier.json", "manifest.json")]
    with lineagedb.open() as db:
        if naming:
            db.naming(naming)
        db.ingest(paths)
        db.ingest([path for path, _ in manifests], dbt=True, namespace="duckdb://shop")
        db.export(tmp_path / "one")
    derive(spark, paths, str(tmp_path / "many"), partitions=5, manifests=manifests, naming=naming)

    assert len(spark.sparkContext._jsc.sc().statusTracker().getExecutorInfos()) == 3, "the driver and two executors"
    assert len(rows(tmp_path / "one", "edges")) > 1000
    for table in "edges", "nodes", "runs", "run_inputs", "run_outputs":
        assert rows(tmp_path / "many", table) == rows(tmp_path / "one", table), table
