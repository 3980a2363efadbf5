"""The Python package, against a file and against a server, with the command line's JSON as the judge."""

import inspect
import io
import json
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import typing
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta, timezone
from xml.etree import ElementTree

import duckdb
import lineagedb
import pandas
import polars
import pyarrow
import pytest
from conftest import ROOT, event
from lineagedb import _declared, _native
from openlineage.client import event_v2

AT = "2026-03-04"
SHOP = {"namespace": "duckdb://shop"}


@pytest.fixture(params=["file", "server"])
def db(request, store, serve):
    opened = (
        lineagedb.open(store.path)
        if request.param == "file"
        else lineagedb.connect(serve("--token", "w").url, token="w")
    )
    with opened:
        opened.ingest(ROOT / "examples/retail")
        yield opened


@pytest.mark.parametrize(
    ("line", "ask"),
    [
        (f"downstream staging.orders --at {AT} --depth 2", lambda db: db.downstream("staging.orders", at=AT, depth=2)),
        (
            f"upstream customer_health --at {AT} --kind job",
            lambda db: db.upstream("customer_health", at=date(2026, 3, 4), kind="job"),
        ),
        (f"downstream staging.customers#email --at {AT}", lambda db: db.downstream("staging.customers#email", at=AT)),
        (
            "downstream staging.orders staging.payments --during 2026-03-01..2026-03-10 --edges --owners",
            lambda db: db.downstream(
                ["staging.orders", "staging.payments"], during=(date(2026, 3, 1), "2026-03-10"), edges=True, owners=True
            ),
        ),
        (
            f"path staging.orders customer_health --at {AT}",
            lambda db: db.path("staging.orders", "customer_health", at=AT),
        ),
        (
            f"between staging.orders customer_health --at {AT}",
            lambda db: db.between("staging.orders", "customer_health", at=AT),
        ),
        (f"select tag:pii+ --at {AT} --known-at 1", lambda db: db.select("tag:pii+", at=AT, known_at=1)),
        (f"diff staging.orders --from {AT} --to 2026-03-12", lambda db: db.diff("staging.orders", AT, "2026-03-12")),
        ("history staging.orders --upstream", lambda db: db.history("staging.orders", upstream=True)),
        (f"top --at {AT} --limit 2", lambda db: db.top(at=AT, limit=2)),
        ("log", lambda db: db.log()),
        (f"show staging.customers --at {AT}", lambda db: db.show("staging.customers", at=AT)),
        ("show staging.customers --facet schema", lambda db: db.show("staging.customers", facet="schema")),
        ("search orders", lambda db: db.search("orders")),
        ("stats", lambda db: db.stats()),
        ("runs load_orders --limit 2", lambda db: db.runs("load_orders", limit=2)),
        (f"trace marts.daily_revenue --at {AT}", lambda db: db.trace("marts.daily_revenue", at=AT)),
        (
            f"taint staging.orders --between 2026-03-02 --at {AT}",
            lambda db: db.taint("staging.orders", between=date(2026, 3, 2), at=AT),
        ),
        ("doctor", lambda db: db.doctor()),
        ("naming", lambda db: db.naming()),
        ("overrides", lambda db: db.overrides()),
        ("retention", lambda db: db.retention()),
        ("wait --after 0", lambda db: db.wait(0)),
        ("compact --before 2026-03-01 --dry-run", lambda db: db.compact(before=date(2026, 3, 1), dry_run=True)),
    ],
)
def test_an_answer_is_the_commands_json_and_a_table(db, store, line, ask):
    answer = ask(db)
    assert answer.to_dict() == store.ask(*line.split())
    # A trace's table also has its start, for the run that wrote it.
    rows = len(list(answer)) + line.startswith("trace")
    assert pyarrow.table(answer).num_rows == len(answer.to_pandas()) == len(answer.to_polars()) == rows
    assert pickle.loads(pickle.dumps(answer)).to_dict() == answer.to_dict()
    ElementTree.fromstring(f"<div>{answer._repr_html_()}</div>")
    assert repr(answer)


def test_every_operation_and_keyword_is_a_method_and_has_a_type():
    methods = {"set-naming": "naming", "clear-retention": "retention", "run-diff": "run_diff"}
    by_position = {"path": {"from", "to"}, "between": {"from", "to"}, "verify": {"path"}}
    for operation, keywords in _native.operations():
        parameters = inspect.signature(getattr(lineagedb.Database, methods.get(operation, operation))).parameters
        names = set(parameters)
        if "keywords" in parameters:
            typed = set(
                typing.get_type_hints(getattr(_declared, re.findall(r"\w+", parameters["keywords"].annotation)[-1]))
            )
            assert {it.removesuffix("_") for it in typed} <= set(keywords), operation
            names |= typed
        assert set(keywords) - by_position.get(operation, set()) <= {it.removesuffix("_") for it in names}, operation


def test_times_come_in_pythons_own_types(db):
    def instant(at):
        return datetime.fromisoformat(db.downstream("staging.orders", at=at)["at"])

    noon = datetime(2026, 3, 4, 12, 0, 0, 5, UTC)
    assert (
        instant(noon)
        == instant(noon.replace(tzinfo=None))
        == instant(noon.astimezone(timezone(timedelta(hours=9))))
        == noon
    )
    assert instant(pandas.Timestamp(noon)) == noon
    assert abs(instant(timedelta(days=7)) - (datetime.now(UTC) - timedelta(days=7))) < timedelta(minutes=5)
    assert db.downstream("staging.orders", during=(noon, None))["during"] == {
        "from": "2026-03-04T12:00:00.000005Z",
        "to": None,
    }
    assert db.downstream("staging.orders", during=timedelta(hours=1))["during"]["to"]
    assert db.retire(unseen_for=timedelta(days=100_000))["overrides"] == []


def test_an_answer_is_of_its_commit_whenever_it_is_read(db):
    answer = db.downstream("marts.churn_scores")
    db.link("marts.churn_scores", "new", namespace="db", always=True)
    db.close()
    assert (
        sorted(answer.names())
        == sorted(it["name"] for it in answer)
        == ["build_winback_audience", "customer_health", "marts.winback_audience"]
    )
    assert (answer.commit, "known_at" in answer.to_dict(), len(answer.to_networkx().edges)) == (1, False, 3)
    with pytest.raises(lineagedb.ClosedError):
        db.stats()


def test_a_snapshot_stays_as_it_was(db):
    with db.snapshot() as before:
        asked = before.upstream("staging.orders", at=AT, edges=True).to_dict()
        db.link("staging.payments", "staging.orders", always=True)
        assert before.upstream("staging.orders", at=AT, edges=True).to_dict() == asked
        assert "staging.payments" in set(db.upstream("staging.orders").names()) - set(
            before.upstream("staging.orders").names()
        )
        try:
            assert before.overrides()["overrides"] == []
        except lineagedb.StaleSnapshotError:
            assert db._path is None


def test_events_are_recorded_in_any_form_all_or_none(db):
    typed = event_v2.RunEvent(
        eventType=event_v2.RunState.COMPLETE,
        eventTime="2026-01-01T00:00:00Z",
        run=event_v2.Run(str(uuid.uuid4())),
        job=event_v2.Job("jobs", "typed"),
        inputs=[event_v2.InputDataset("db", "a")],
    )
    assert db.record(event("dict"), json.dumps(event("text")), typed, commit=True).to_dict() == {
        "commit": 2,
        "expired": 0,
        "warnings": 0,
        "notes": [],
    }
    with pytest.raises(lineagedb.InvalidInputError, match="namespace"):
        db.record([event("lost"), {"job": {}}])
    with pytest.raises(ZeroDivisionError), db.batch() as batch:
        batch.record(event("abandoned"))
        batch.record(1 / 0)
    with db.batch() as batch:
        batch.record(event("first"))
        batch.record(event("second"))
    assert batch.receipt.commit == 3
    db.ingest([event("listed")])
    db.ingest(io.StringIO(json.dumps(event("streamed"))))
    assert sorted(db.downstream("db/a", kind="job").names()) == [
        "dict",
        "first",
        "listed",
        "second",
        "streamed",
        "text",
        "typed",
    ]


@pytest.mark.parametrize("frame", [list, pandas.DataFrame, polars.DataFrame, pyarrow.Table.from_pylist, "duckdb"])
def test_an_edge_list_loads_from_a_data_frame(db, frame):
    rows = [
        {"source": "x", "target": 'y, "z"', "valid_from": datetime(2026, 1, 1, 9, tzinfo=UTC), "valid_to": None},
        {"source": "x", "target": "w", "valid_from": None, "valid_to": datetime(2026, 1, 1, 9, tzinfo=UTC)},
    ]
    data = duckdb.from_arrow(pyarrow.Table.from_pylist(rows)) if frame == "duckdb" else frame(rows)
    assert db.ingest(data, namespace="frames")["edges"] == 2
    assert [db.downstream("x", at=f"2026-01-01T{hour}:00Z").names() for hour in ("08", "09")] == [["w"], ['y, "z"']]


def test_an_answer_is_a_typed_table_even_with_no_rows(db):
    runs = db.runs("load_orders")
    assert runs.to_polars()["started"].dtype == polars.Datetime("us", "UTC")
    assert duckdb.sql("select min(started) from runs").fetchall() == [(datetime(2026, 2, 2, 2, tzinfo=UTC),)]
    nothing = db.downstream("customer_health")
    assert not nothing and pyarrow.table(nothing).schema == pyarrow.table(db.downstream("staging.orders")).schema


def test_doubts_and_odd_names_are_shown_as_text(db):
    _, unknown = repr(db.downstream("staging.customers#email")).split("Unknown, so they may belong here too: ")
    assert "marts.churn_scores" in unknown
    db.record(event("<script>", target="\x1b[31m&"))
    answer = db.downstream("db/a")
    assert "<svg" in answer._repr_html_() and "<script>" not in answer._repr_html_() and "\x1b" not in repr(answer)


def test_changes_by_hand_rules_and_checks(db, tmp_path):
    [link] = db.link("staging.orders", "sheet", namespace="google", from_=date(2026, 3, 1), note="monthly")
    assert (
        db.alias("sheets", "sheet", namespace="google")["overrides"]
        and "sheet" in db.downstream("staging.orders").names()
    )
    db.revoke(link["id"])
    assert "sheet" not in db.downstream("staging.orders").names()
    assert db.naming(standard=True)["changed"] and db.naming()["standard"]
    assert db.naming("standard = false")["changed"]
    verdict = db.check(ROOT / "examples/rules.toml", at="2026-03-10")
    assert (verdict.passed, bool(verdict), len(verdict)) == (False, False, 2)

    db.ingest(ROOT / "examples/shop/earlier.json", dbt=True, **SHOP)
    assert len(db.check('[[breaking]]\nname = "b"', dbt=ROOT / "examples/shop", **SHOP)["gained"]) == 4
    assert db.unload("shop")["project"] == "shop"
    assert len(db.events("load_orders", limit=2)["events"]) == 2
    assert db.erase(text="orders", dry_run=True)["names"] > 0
    db.ingest(ROOT / "examples/sql", sql=True, namespace="wh", dialect="postgres")
    assert db.show("marts.revenue#total")["lineage"][0]["by"]["name"] == "revenue.sql"
    assert db.sql("select * from t", tables={"t": ["a"]})["uses"] == ["t#a"]
    db.compact(keep=timedelta(days=10_000), namespace={"airflow": timedelta(days=9_000)})
    assert db.retention()["keep"] and not db.retention(clear=True)["keep"]

    if db._path is None:
        for refused in db.verify, lambda: db.export(tmp_path / "out"), lambda: db.compact(archive=tmp_path / "out"):
            with pytest.raises(lineagedb.BadRequestError, match="through a server"):
                refused()
    else:
        assert db.export(tmp_path / "out")["rows"]["runs.parquet"] == 65
        assert db.backup(tmp_path / "copy.db")["records"] == db.verify()["records"]


def test_each_kind_of_error_has_its_class(db, tmp_path):
    with pytest.raises(lineagedb.AmbiguousError) as caught:
        db.downstream("orders")
    assert [it["name"] for it in caught.value.candidates] == ["shop.public.orders", "staging.orders"]
    (tmp_path / "other").write_text("no store, " * 1000)
    for error, part, fail in [
        (lineagedb.NotFoundError, "nope", lambda: db.downstream("nope")),
        (lineagedb.BadRequestError, "`at`", lambda: db.downstream("staging.orders", at="soon")),
        (lineagedb.BadRequestError, "dept", lambda: db.downstream("staging.orders", dept=1)),
        (lineagedb.BadRequestError, "depth", lambda: db.downstream("staging.orders", depth=-1)),
        (lineagedb.InvalidInputError, "line 1", lambda: db.ingest(b"{")),
        (lineagedb.IoError, "missing", lambda: db.ingest(tmp_path / "missing")),
        (lineagedb.NoStoreError, "missing", lambda: lineagedb.open(tmp_path / "missing", create=False)),
        (lineagedb.WrongFormatError, "other", lambda: lineagedb.open(tmp_path / "other")),
    ]:
        with pytest.raises(error, match=part):
            fail()


def test_watching_gives_each_commit_with_its_edges(db):
    assert not db.wait(timeout=0)["committed"]
    commits = db.watch()
    threading.Timer(0.2, db.record, [event("job")]).start()
    assert [(it["source"]["name"], it["target"]["name"], it["before"]) for it in next(commits)] == [
        ("a", "job", []),
        ("job", "b", []),
    ]
    db.record(event("job", at="2026-01-02T00:00:00Z"), commit=True)
    db.record(event("job", target="c", at="2026-01-03T00:00:00Z"))
    assert len(next(commits)) == 0
    assert [(it["target"]["name"], it["after"][0]["to"]) for it in next(commits)] == [
        ("b", "2026-01-03T00:00:00Z"),
        ("c", None),
    ]


def test_an_answer_and_a_snapshot_keep_the_events_that_they_had(db):
    db.record(event("early", "feed", "first"))
    answer = db.downstream("feed")
    with db.snapshot() as then:
        db.record(event("late", "feed", "second"))
        db.fold()
        assert sorted(then.downstream("feed").names()) == sorted(answer.names()) == ["early", "first"]
        assert len(answer.to_networkx()) == 3


def test_waiting_shows_a_change_of_label(db):
    for masking, day in (True, 1), (False, 2):
        copy = event("job", at=f"2026-01-0{day}T00:00:00Z")
        source = {
            "namespace": "db",
            "name": "a",
            "field": "c",
            "transformations": [{"type": "DIRECT", "masking": masking}],
        }
        copy["outputs"][0]["facets"] = {"columnLineage": {"fields": {"c": {"inputFields": [source]}}}}
        db.record(copy, commit=True)
    assert [(it["label"], bool(it["before"])) for it in db.wait(2)] == [("direct", False), ("masked", True)]


def test_nothing_is_stored_under_a_name_that_nobody_meant(db):
    for data, keywords, part in [
        ([{"source": "a", "target": float("nan"), "valid_to": pandas.NaT}], {}, "target"),
        (db.history("staging.orders"), {}, "holds a"),
        (b"insert into b select * from a", {"sql": True}, "`name`"),
    ]:
        with pytest.raises(lineagedb.Error, match=part):
            db.ingest(data, namespace="n", **keywords)
    db.ingest(duckdb.connect().execute("select 'p' as source, 'q' as target"), at=AT, source="own")
    assert "q" in db.downstream("p")
    with pytest.raises(lineagedb.Error, match="allow_empty"):
        db.ingest([], at="2026-03-05", source="own")
    db.ingest([], at="2026-03-05", source="own", allow_empty=True)
    assert "q" not in db.downstream("p")


def test_a_server_that_cannot_answer_gives_an_error(retail, serve):
    server = serve("--token", "w", "--read-token", "r")
    db = lineagedb.connect(server.url, token="r", timeout=0.5)
    with pytest.raises(lineagedb.BadRequestError, match="60 KiB"):
        db.downstream(["staging.orders"] * 5000)
    with pytest.raises(lineagedb.DeniedError):
        db.record(event(f"job{it}") for it in range(30_000))
    server.process.send_signal(signal.SIGSTOP)
    with pytest.raises(lineagedb.IoError, match="timeout"):
        db.stats()


def test_threads_share_a_database(db):
    def work(number):
        db.record(event(f"job{number}", target=f"t{number}"))
        return f"t{number}" in db.downstream("db/a").names()

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(64)))


def test_ctrl_c_stops_a_wait(db):
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        db.wait(timeout=120)
    assert db.stats()["runs"] == 65


def test_a_child_must_open_its_own(tmp_path):
    script = """
import os, sys, lineagedb
db = lineagedb.open(sys.argv[1])
if os.fork() == 0:
    try:
        db.stats()
    except lineagedb.ForkedError:
        del db
        lineagedb.open(sys.argv[1]).ingest([{"source": "a", "target": "b"}])
    sys.exit()
os.wait()
db.ingest([{"source": "b", "target": "c"}])
print(sorted(db.downstream("a").names()), db.verify().commit, "pandas" in sys.modules or "pyarrow" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path / "db"], text=True) == "['b', 'c'] 2 False\n"


def test_an_answer_with_unknowns_is_not_taken_for_a_whole_one():
    log = "time,text\n2026-03-01,create table s.u as from s.src\n2026-03-02,create table s.t as from mystery()\n"
    with lineagedb.open() as db:
        db.ingest(log.encode(), format="queries", namespace="duckdb://wh")
        with pytest.warns(lineagedb.UnknownsWarning, match="1 more"):
            assert db.downstream("src", kind="dataset").names() == ["s.u"]
        answer = db.downstream("u", kind="dataset")
        assert answer and answer.unknown == ["s.t"]
        assert ["t" in answer, "duckdb://wh/s.t" in answer, "src" in answer, "nothing" in answer] == [
            True,
            True,
            False,
            False,
        ]


def test_paths_and_trees_are_those_of_the_json(db):
    db.ingest(b"source,target\na,b\na,c\nb,d\nc,d\n", format="csv")
    assert db.path("a", "d").names() == [node["name"] for node in db.path("a", "d")["nodes"]] == ["a", "b", "d"]
    assert db.path("d", "a", at=date(2026, 1, 1)).names() == []
    for keywords in ({}, {"direct": True}):
        assert db.downstream("a", parents=True, **keywords).tree() == [("b", 1, "a"), ("c", 1, "a"), ("d", 2, "b")]
    with pytest.raises(lineagedb.BadRequestError):
        db.downstream("a").tree()


@pytest.mark.filterwarnings("ignore::lineagedb.UnknownsWarning")
def test_an_answer_that_was_not_read_outlives_what_it_was_about(db, store):
    asked = [
        (db.downstream("staging.orders", at="2026-03-04"), "downstream staging.orders --at 2026-03-04"),
        (db.upstream("revenue_overview", during="2026-03"), "upstream revenue_overview --during 2026-03"),
        (
            db.path("load_orders", "revenue_overview", at="2026-03-04"),
            "path load_orders revenue_overview --at 2026-03-04",
        ),
    ]
    expected = [store.ask(*line.split()) for _, line in asked]
    db.erase("marts.daily_revenue")
    db.compact(keep="1d", forget_before="2026-04-01")
    assert [answer.to_dict() for answer, _ in asked] == expected


def test_runs_are_all_there_unless_a_limit_is_given(db, monkeypatch):
    monkeypatch.setattr("lineagedb._questions.PAGE", 7)
    runs = db.runs()
    assert len({it["id"] for it in runs}) == len(runs) == db.stats()["runs"] > 50
    assert runs["next"] is None and len(db.runs(limit=3)) == 3


def test_a_trace_as_a_table_has_its_runs(db):
    trace = db.trace("marts.daily_revenue", at="2026-03-04")
    frame = trace.to_pandas()
    written = frame.dropna(subset="run_id")
    assert set(zip(written["name"], written["run_id"], strict=True)) == {
        (it["dataset"]["name"], it["run"]["id"]) for it in trace["writes"]
    }
    assert set(frame["name"]) == {"marts.daily_revenue", *trace.names()} and len(written) > 1


def test_properties_are_set_and_read(db):
    db.annotate("staging.customers#email", ["tags=gdpr"], source="scanner", always=True)
    db.annotate("staging.orders", "due=03:00", target="build_customer_orders")
    assert {"pii", "gdpr"} <= {it["key"] for it in db.show("staging.customers")["tags"]}
    edges = db.edges("staging.orders", downstream=True)
    assert [(it["target"]["name"], it["properties"][0]["value"]) for it in edges if it["properties"]] == [
        ("build_customer_orders", "03:00")
    ]
    with pytest.raises(lineagedb.NotFoundError):
        db.annotate("staging.orders", "due=03:00", target="revenue_overview")
