"""`consume`, from librdkafka's mock cluster. It needs a binary with the feature `kafka`."""

import json
import subprocess
import uuid

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from conftest import BINARY, event, until
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState


@pytest.fixture
def cluster():
    host = Producer({"test.mock.num.brokers": 1})
    (broker,) = host.list_topics("lineage", 30).brokers.values()
    yield host, f"{broker.host}:{broker.port}"
    host.flush(30)


@pytest.fixture
def consume(cluster, tmp_path):
    # The group waits for a member that was killed until its session ends.
    (tmp_path / "kafka.properties").write_text("# Sooner\nsession.timeout.ms = 3000\nheartbeat.interval.ms=500\n")
    return ["consume", "lineage", "--brokers", cluster[1], "--properties", tmp_path / "kafka.properties"]


def committed(address):
    with Consumer({"bootstrap.servers": address, "group.id": "lineagedb"}) as member:
        offsets = member.committed([TopicPartition("lineage", it) for it in range(4)], 30)
    return sum(max(it.offset, 0) for it in offsets)


def runs(store):
    return {it["id"] for it in store.ask("runs", "--limit", "100000")["runs"]}


def test_a_kill_in_the_middle_loses_nothing(cluster, consume, store):
    transport = {"type": "kafka", "topic": "lineage", "config": {"bootstrap.servers": cluster[1]}, "flush": False}
    client, sent = OpenLineageClient(config={"transport": transport}), set()

    def send(steps):
        for step in steps:
            run, job = Run(str(uuid.uuid4())), Job("jobs", f"job{step % 50}")
            sides = {"inputs": [InputDataset("db", "a")], "outputs": [OutputDataset("db", f"t{step % 50}")]}
            at = "2026-01-01T00:00:00Z"
            client.emit(
                RunEvent(eventType=RunState.COMPLETE, eventTime=at, run=run, job=job, producer="urn:t", **sides)
            )
            sent.add(run.runId)

    send(range(500))
    with subprocess.Popen([BINARY, "--db", store.path, *consume]) as process:
        try:
            until(lambda: committed(cluster[1]) > 0)
            send(range(500, 2000))
        finally:
            process.kill()
    send(range(2000, 2500))
    assert client.close(60)
    assert committed(cluster[1]) <= len(runs(store)) < len(sent)
    assert store.ask(*consume, "--once")["events"] < len(sent)
    assert (runs(store), committed(cluster[1])) == (sent, len(sent))


def test_bad_messages_are_set_aside_before_their_offsets_are_committed(cluster, consume, store, tmp_path):
    host, address = cluster
    for value in [json.dumps(event("first")), "{broken", b"\xff", None, json.dumps(event("last"))]:
        host.produce("lineage", value, partition=0)
    host.flush(30)
    unwritable = [BINARY, "--db", store.path, *consume, "--once", "--rejects", tmp_path]
    assert subprocess.run(unwritable, check=False).returncode == 1
    assert committed(address) <= 1

    assert store.ask(*consume, "--once")["rejected"] == 3
    aside = [json.loads(it) for it in (tmp_path / "lineage.db-rejects.jsonl").read_text().splitlines()]
    assert [(it["offset"], it["value"]) for it in aside] == [(1, "{broken"), (2, [255]), (3, "")]
    assert (len(runs(store)), committed(address)) == (2, 5)


def test_once_ends_after_a_cooperative_rebalance(cluster, consume, store, tmp_path):
    host, address = cluster
    with (tmp_path / "kafka.properties").open("a") as properties:
        properties.write("partition.assignment.strategy=cooperative-sticky\n")
    for number in range(4):
        host.produce("lineage", json.dumps(event(f"job{number}")), partition=number)
    host.flush(30)
    settings = {"bootstrap.servers": address, "group.id": "lineagedb", "enable.auto.commit": False}
    settings |= {"partition.assignment.strategy": "cooperative-sticky", "session.timeout.ms": 3000}
    with Consumer(settings | {"heartbeat.interval.ms": 500}) as other:
        other.subscribe(["lineage"])
        until(lambda: other.poll(0.1) is None and other.assignment())
        with subprocess.Popen([BINARY, "--db", store.path, *consume, "--once"]) as process:
            try:
                until(lambda: other.poll(0.1) is None and process.poll() is not None)
            finally:
                process.kill()
    assert process.returncode == 0
    assert len(runs(store)) == 2
