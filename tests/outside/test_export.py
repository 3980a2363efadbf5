"""DuckDB and Spark give the store's own answers over its exports."""

import csv
import os
import random
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import duckdb
import lineagedb
import pytest
from conftest import ROOT, Store, event

TIMES = ["2026-01-03T00:00:00Z", "2026-01-11T00:00:00Z", "2026-01-30T00:00:00Z"]
FORMS = ["parquet", "csv", "memory"]
STARTS = ["t0", "t1", "t3"]
*RECIPES, REACH = [part.split("```")[0] for part in (ROOT / "docs/export.md").read_text().split("```sql")[1:]]


def history(seed, prefix):
    """Runs that keep changing their inputs, in no order of time."""
    rng = random.Random(seed)
    jobs = [rng.randrange(1, 12) for _ in range(60)]
    return [
        event(f"{prefix}{n}", f"t{rng.randrange(n)}", f"t{n}", f"2026-01-{rng.randint(1, 25):02}T00:00:00Z")
        for n in jobs
    ]


def alias(name, table):
    links = {"identifiers": [{"namespace": "db", "name": table, "type": "TABLE"}]}
    return {"eventTime": TIMES[0], "dataset": {"namespace": "db", "name": name, "facets": {"symlinks": links}}}


def downstream(store, start, at, *more):
    return {(it["kind"], it["name"]) for it in store.ask("downstream", start, "--at", at, *more)["nodes"]}


def in_duckdb(store, form):
    if form == "memory":
        with lineagedb.open(store.path, read_only=True) as db:
            return db.to_duckdb()
    folder = store.path.with_name(form)
    store.run("export", folder, "--format", form)
    db = duckdb.connect(config={"autoinstall_known_extensions": False, "file_search_path": str(folder)})
    return db.execute((folder / "views.sql").read_text())


@pytest.fixture
def corrected(store):
    """Six commits: late events, an unlink that is taken back, one that stays, and a link."""
    events = history(1, "job")
    store.load([alias("file", "t2"), event("reader", "file", "report"), *events[:30]])
    store.run("unlink", events[0]["job"]["name"], events[0]["outputs"][0]["name"], "--always")
    store.load(events[30:])
    store.run("revoke", "1")
    store.run("unlink", "t2", "reader", "--from", "2026-01-10", "--to", "2026-01-12")
    store.run("link", "t11", "t0", "--from", "2026-01-20")
    return store


@pytest.mark.parametrize("form", FORMS)
def test_duckdb_answers_on_both_clocks(corrected, form):
    db = in_duckdb(corrected, form)
    answers = set()
    for commit in corrected.ask("log")["commits"]:
        for start, at in ((start, at) for start in STARTS for at in TIMES):
            values = {"start": start, "at": datetime.fromisoformat(at), "known": datetime.fromisoformat(commit["time"])}
            found = frozenset(db.execute(REACH, values).fetchall())
            assert found == downstream(corrected, start, at, "--known-at", str(commit["id"])), values
            answers.add(found)
    assert len(answers) > 10

    reads = "SELECT run_id, started, name FROM runs JOIN run_inputs USING (job_id, run_id, started) JOIN nodes ON id = dataset_id"
    runs = corrected.ask("runs", "--limit", "1000")["runs"]
    expected = {(it["id"], datetime.fromisoformat(it["started"]), it["inputs"][0]["name"]) for it in runs}
    assert {(run, at.astimezone(UTC), name) for run, at, name in db.execute(reads).fetchall()} == expected


@pytest.mark.parametrize("form", FORMS)
def test_the_recipes(store, form):
    def run(days, job, source, target, **facets):
        made = event(job, source, target, (datetime.now(UTC) - timedelta(days=days)).isoformat())
        made["outputs"][0]["facets"] = facets
        return made

    def schema(**types):
        return {"fields": [{"name": name, "type": kind} for name, kind in types.items()]}

    pii = {"tags": [{"key": "pii", "value": "true", "field": "email"}]}
    tested = run(1, "test", "owned", "log")
    tested["inputs"][0]["facets"] = {
        "dataQualityAssertions": {"assertions": [{"assertion": "unique", "success": True}]}
    }
    events = [
        *(run(90, f"load_{it}", "app", it, tags=pii) for it in ["forgotten", "never_read", "busy"]),
        run(90, "load_owned", "app", "owned", tags=pii, ownership={"owners": [{"name": "ana"}]}),
        run(40, "old", "forgotten", "old_report"),
        run(20, "first", "busy", "report", schema=schema(id="int", total="int", note="text")),
        run(2, "first", "busy", "report", schema=schema(id="int", total="decimal", added="text")),
        run(3, "second", "busy", "other"),
        run(3, "third", "owned", "third_report"),
        tested,
    ]
    store.load(events)
    db = in_duckdb(store, form)
    unread, changed, untested = (db.execute(recipe).fetchall() for recipe in RECIPES)
    assert {(name, last_read is None) for name, last_read in unread} == {("forgotten", False), ("never_read", True)}
    assert set(changed) == {("report", "total", "int", "decimal"), ("report", "note", "text", None)}
    assert untested == [("busy", 2)]


@pytest.mark.parametrize("at", ["2026-02-10T00:00:00Z", "2026-03-10T00:00:00Z"])
def test_the_tables_as_of_a_time_are_the_stores_answers(retail, at):
    retail.run("annotate", "staging.orders", "tags=gold", "owners=ana", "--from", "2026-03-01")
    db = in_duckdb(retail, "memory")

    def rows(columns, table, node):
        return db.execute(f"SELECT {columns} FROM {table}_at(?) WHERE node_id = ? ORDER BY ALL", [at, node]).fetchall()

    seen = set()
    for node, namespace, name in db.execute("SELECT id, namespace, name FROM nodes WHERE kind = 'dataset'").fetchall():
        shown = retail.ask("show", f"dataset:{namespace}/{name}", "--at", at)
        columns = rows('position, "column", type', "columns", node)
        assert [it[1:] for it in columns] == [(it["name"], it["type"]) for it in shown["schema"]]
        tags = {(it["column"], it["key"], it["value"]) for it in shown["tags"]}
        assert set(rows('"column", key, value', "tags", node)) == tags
        assert [owner for (owner,) in rows("owner", "owners", node)] == sorted(shown["owners"])
        readers = retail.ask("runs", f"dataset:{namespace}/{name}", "--readers", "--during", f"..{at}")["runs"]
        last_read = max((datetime.fromisoformat(it["ended"]) for it in readers), default=None)
        assert rows("last_read", "activity", node) == [(last_read,)]
        seen |= {key for key in ["schema", "tags", "owners"] if shown[key]}
    assert len(seen) == 3


def test_compaction_invents_no_use(store):
    days = [f"2026-01-{day:02}T00:00:00Z" for day in range(1, 29)]
    tests = [event("test", "secret", at=day) | {"outputs": []} for day in days]
    for test in tests:
        test["inputs"][0]["facets"] = {"dataQualityAssertions": {"assertions": [{"assertion": "a", "success": True}]}}
    writes = [event("load", at=day) | {"eventType": "FAIL" if day > days[2] else "COMPLETE"} for day in days]
    store.load(tests + writes)
    question = "SELECT name, last_read, last_written, evidence FROM {} JOIN nodes ON id = node_id ORDER BY name"
    before = in_duckdb(store, "memory").execute(question.format("activity")).fetchall()
    store.run("compact", "--before", "2026-02-01")
    for table in ["activity", "activity_at(now())"]:
        after = in_duckdb(store, "memory").execute(question.format(table)).fetchall()
        assert after == [(*before[0][:3], "compacted"), *before[1:]]


def test_the_files_for_neo4j_hold_the_same_graph(corrected, tmp_path):
    corrected.run("export", tmp_path / "out", "--format", "neo4j")
    nodes, edges = (
        list(csv.DictReader((tmp_path / f"out/{it}.csv").read_text().splitlines())) for it in ("nodes", "edges")
    )
    names = {it["id:ID"]: (it[":LABEL"].removeprefix("Node;").lower(), it["name"]) for it in nodes}
    for at in TIMES:
        held = [it for it in edges if it["valid_from:datetime"] <= at < (it["valid_to:datetime"] or "9")]
        found = {("dataset", "t0")}
        for _ in nodes:
            found |= {names[it[":END_ID"]] for it in held if names[it[":START_ID"]] in found}
        assert found - {("dataset", "t0")} == downstream(corrected, "t0", at)


def test_spark_joins_two_stores_as_one_store_would(tmp_path):
    one, other, whole = (Store(tmp_path / f"{name}.db") for name in ("export-a", "export-b", "whole"))
    # Only the first knows that the file is t1, and only the second reads it.
    parts = [[alias("file", "t1"), *history(2, "job")], [event("reader", "file", "report"), *history(3, "task")]]
    for store, events in [(one, parts[0]), (other, parts[1]), (whole, parts[0] + parts[1])]:
        store.load(events)
        store.run("export", store.path.with_suffix(""))
    (tmp_path / "starts.txt").write_text("".join(f"db/{start}\n" for start in STARTS))
    settings = "--master local[2] --conf spark.sql.shuffle.partitions=1 --conf spark.ui.enabled=false pyspark-shell"
    env = os.environ | {
        "PYSPARK_SUBMIT_ARGS": settings,
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
        "TZ": "Asia/Tokyo",
    }
    [line] = [line for line in (ROOT / "docs/export.md").read_text().splitlines() if line.startswith("spark-submit")]
    _, script, *arguments = line.replace("2026-03-04", TIMES[1]).split()
    subprocess.run([sys.executable, ROOT / script, *arguments], cwd=tmp_path, env=env, check=True, timeout=900)
    rows = duckdb.sql(f"SELECT start, kind, name FROM '{tmp_path}/reached/*.parquet'").fetchall()
    assert sorted(rows) == sorted(
        (f"db/{start}", *node) for start in STARTS for node in downstream(whole, start, TIMES[1])
    )
    assert ("db/t1", "dataset", "report") in rows
