"""Events from OpenLineage's own client, and from many senders at once."""

import json
import os
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

import pytest
from conftest import event, until
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState


@pytest.mark.parametrize("transport", ["http", "async_http"])
@pytest.mark.parametrize("extras", [{}, {"compression": "gzip", "auth": {"type": "api_key", "apiKey": "secret"}}])
def test_the_python_client_delivers(serve, store, transport, extras):
    server = serve(*(["--token", "secret"] if extras else []))
    client = OpenLineageClient(config={"transport": {"type": transport, "url": server.url, **extras}})
    for step in range(20):
        run, job = Run(str(uuid.uuid4())), Job("jobs", f"job{step}")
        sides = {"inputs": [InputDataset("db", f"t{step}")], "outputs": [OutputDataset("db", f"t{step + 1}")]}
        for state, at in [(RunState.START, "2026-01-01T00:00:00Z"), (RunState.COMPLETE, "2026-01-01T00:05:00Z")]:
            client.emit(RunEvent(eventType=state, eventTime=at, run=run, job=job, producer="urn:test", **sides))
    assert client.close(60)
    assert len(store.ask("downstream", "t0")["nodes"]) == 40
    assert [run["state"] for run in store.ask("runs")["runs"]] == ["completed"] * 20


def test_a_kill_among_a_hundred_senders_loses_no_acknowledged_event(serve, store):
    """Run it with -s and a release build for the rate and the latency."""
    server, acknowledged, seconds = serve(), {}, 5

    def send(sender):
        connection = server.connect()
        try:
            while time.monotonic() < began + 120:
                body, sent = event(f"job{sender}", f"t{sender}", f"t{sender + 1}"), time.monotonic()
                connection.request("POST", "/api/v1/lineage", json.dumps(body))
                response = connection.getresponse()
                assert response.status == 201
                acknowledged[body["run"]["runId"]] = time.monotonic() - sent
                response.read()
        except (OSError, HTTPException):
            connection.close()

    began = time.monotonic()
    with ThreadPoolExecutor(100) as pool:
        senders = [pool.submit(send, sender) for sender in range(100)]
        until(lambda: len(acknowledged) > 500 and time.monotonic() > began + seconds)
        server.process.kill()
        took = time.monotonic() - began
        [sender.result() for sender in senders]
    serve()
    stored = {run["id"] for run in store.ask("runs", "--limit", "1000000")["runs"]}
    assert acknowledged.keys() <= stored
    assert store.ask("verify")["commit"] < len(acknowledged) / 4
    p99 = sorted(acknowledged.values())[len(acknowledged) * 99 // 100]
    print(f"{len(acknowledged)} events, {len(acknowledged) / took:.0f} a second, p99 {p99 * 1000:.0f} ms")


def test_no_event_is_lost_beside_a_load_a_change_of_naming_and_a_compaction(serve, store, tmp_path):
    """Run it with -s, a release build and LOAD_EVENTS=400000 for the waits."""
    count = int(os.environ.get("LOAD_EVENTS", "5000"))
    with (tmp_path / "load.jsonl").open("w") as lines:
        for number in range(count):
            job, at = number % 1000, f"2025-01-01T{number * 24 // count:02}:{number // 1000 % 60:02}:00Z"
            print(json.dumps(event(f"job{job}", f"T{job}", f"T{job + 1}", at)), file=lines)
    (tmp_path / "naming.toml").write_text('[[case]]\nnamespace = "db"\nignore = true\n')
    server = serve()
    client = OpenLineageClient(config={"transport": {"type": "http", "url": server.url, "retry": {"total": 0}}})
    job, sent = Job("live", "sender"), set()
    commands = [("ingest", tmp_path / "load.jsonl"), ("naming", tmp_path / "naming.toml"), ("compact", "--keep", "30d")]
    with ThreadPoolExecutor(1) as pool:
        for command in commands:
            began, waits = time.monotonic(), []
            work = pool.submit(store.run, *command)
            while not (waits and work.done()):
                run, at = Run(str(uuid.uuid4())), time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
                before = time.monotonic()
                client.emit(RunEvent(eventType=RunState.COMPLETE, eventTime=at, run=run, job=job, producer="urn:test"))
                waits.append(time.monotonic() - before)
                sent.add(run.runId)
                time.sleep(0.01)
            work.result()
            print(f"{command[0]}: {time.monotonic() - began:.1f} s, {len(waits)} events, at most {max(waits):.3f} s")
    assert {run["id"] for run in store.ask("runs", "sender", "--limit", "1000000")["runs"]} == sent
