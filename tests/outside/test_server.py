"""The routes, their refusals, and who may use them."""

import gzip
import json
import re
import subprocess

import pytest
from conftest import BINARY, ROOT, event, until


def test_bodies_may_be_gzipped_and_chunked(serve, store):
    packed = gzip.compress(json.dumps(event("job")).encode())
    assert serve().request("lineage?commit=true", iter([packed[:9], packed[9:]]), content_encoding="gzip")[0] == 201
    assert store.ask("stats")["runs"] == 1


def test_the_request_in_the_docs_is_the_command(serve, retail):
    [path] = re.findall(r"curl 'http://127.0.0.1:5000(.*)'", (ROOT / "docs/serving.md").read_text())
    expected = retail.ask("downstream", "staging.orders", "--at", "2026-03-04", "--depth", "2")
    status, body = serve().request(path)
    assert status == 200 and body["nodes"] and body["nodes"] == expected["nodes"]


def test_a_refusal_names_its_cause(serve):
    server = serve()
    status, body = server.request("lineage", event("job", at="soon"))
    assert status == 400 and "eventTime" in body["error"]
    assert server.request("lineage", gzip.compress(b" " * (65 << 20)), content_encoding="gzip")[0] == 413
    assert server.request("lineage?commit=true", event("job"))[0] == 201
    for path, expected, cause in [
        ("downstream", 400, "name"),
        ("downstream?name=nothing", 404, "nothing"),
        ("downstream?name=a&at=soon", 400, "soon"),
        ("downstream?name=a&db=other.db", 400, "db"),
        ("nothing", 404, "route"),
    ]:
        status, body = server.request(path)
        assert status == expected and cause in body["error"], path


def test_a_batch_keeps_its_good_events(serve, store):
    status, body = serve().request("lineage/batch?commit=true", [event("one"), {}, event("two")])
    assert (status, body["status"], [it["index"] for it in body["failed_events"]]) == (200, "partial_success", [1])
    assert store.ask("stats")["runs"] == 2


def test_a_full_queue_asks_for_a_retry(serve):
    server = serve("--queue", "1")
    slow = server.connect()
    slow.request("POST", "/api/v1/lineage", headers={"content-length": "100"})
    until(lambda: "lineagedb_queued 1" in server.request("/metrics")[1])
    assert server.request("lineage", event("job"))[0] == 503
    slow.close()
    until(lambda: server.request("lineage", event("job"))[0] == 201)


@pytest.mark.parametrize(
    ("route", "command"),
    [
        ("upstream?name=marts.daily_revenue&depth=2&edges", "upstream marts.daily_revenue --depth 2 --edges"),
        ("path?from=staging.orders&to=customer_health", "path staging.orders customer_health"),
        ("trace?name=marts.daily_revenue", "trace marts.daily_revenue"),
        ("show?name=staging.orders", "show staging.orders"),
        ("top?limit=3", "top --limit 3"),
    ],
)
def test_a_route_answers_as_its_command_does(retail, serve, route, command):
    assert serve().request(f"{route}&at=2026-03-04") == (200, retail.ask(*command.split(), "--at", "2026-03-04"))


def test_answers_have_a_cap_and_routes_a_description(retail, serve):
    server = serve("--max-results", "2")
    answer = server.request("downstream?name=staging.orders&limit=100")[1]
    assert (len(answer["nodes"]), answer["cut"]) == (2, "limit")
    paths = server.request("openapi.json")[1]["paths"]
    assert "depth" in [it["name"] for it in paths["/api/v1/downstream"]["get"]["parameters"]]
    for path in (it for it in paths if "get" in paths[it]):
        status, answer = server.request(path)
        # A template's placeholder is taken for a name, which the store does not have.
        assert status in (200, 400) or re.match(r"there is no \w+ \{", answer["error"]), path


def test_a_question_stops_at_the_deadline(store, serve, tmp_path):
    (tmp_path / "chain.csv").write_text("source,target\n" + "".join(f"t{n},t{n + 1}\n" for n in range(20_000)))
    store.run("ingest", tmp_path / "chain.csv")
    assert serve("--deadline", "0.001").request("path?from=t0&to=t20000")[0] == 504


def test_the_graph_in_marquez_form_has_a_time(retail, serve):
    server, start = serve(), "dataset:snowflake://retail:staging.orders"

    def readers(at):
        graph = server.request(f"lineage?nodeId={start}&depth=1&at={at}")[1]["graph"]
        [node] = [it for it in graph if it["id"] == start]
        assert node["inEdges"] == [{"origin": "job:airflow:load_orders", "destination": start}]
        return {edge["destination"] for edge in node["outEdges"]}

    assert readers("2026-03-04") - readers("now") == {"job:airflow:build_daily_revenue"}


def test_tokens(serve):
    server = serve("--token", "all", "--read-token", "some")
    for token, statuses in {"all": (200, 201), "some": (200, 403), "wrong": (401, 401)}.items():
        header = {"authorization": f"Bearer {token}"}
        assert (
            server.request("stats", **header)[0],
            server.request("lineage?commit=true", event("job"), **header)[0],
        ) == statuses
    assert [server.request(path)[0] for path in ["stats", "/metrics", "/health", "/"]] == [401, 401, 200, 200]


def test_an_address_beyond_loopback_needs_a_token(store):
    command = [BINARY, "--db", store.path, "serve", "--listen", "0.0.0.0:0"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=10, check=False)
    assert done.returncode == 2 and "--token" in done.stderr and not store.path.exists()


@pytest.mark.parametrize(
    "header", [{"origin": "http://other.test"}, {"sec_fetch_site": "same-site"}, {"host": "other.test"}]
)
def test_pages_from_other_origins_can_neither_read_nor_write(serve, header):
    server = serve()
    assert (server.request("stats", **header)[0], server.request("lineage", event("job"), **header)[0]) == (403, 403)


def test_it_compacts_on_a_timer_and_stops_cleanly(store, serve):
    events = store.path.with_name("events.json")
    events.write_text(json.dumps([event("job", at=f"2020-01-0{day}") for day in (1, 2, 3)]))
    store.run("ingest", events)
    server = serve("--keep", "1d", "--compact-every", "0.1")
    until(lambda: "lineagedb_runs_compacted_total 2" in server.request("/metrics")[1])
    server.process.terminate()
    assert server.process.wait(30) == 0
    assert store.ask("stats")["runs"] == 1
