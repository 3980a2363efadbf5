"""Two servers, a load and a Python writer on one store, each killed at random moments. KILLS says how often."""

import json
import os
import random
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

import lineagedb
from conftest import BINARY, Server, event

WRITER = """
import json, sys, lineagedb
db = lineagedb.open(sys.argv[1])
for line in sys.stdin:
    db.record(line)
    print(json.loads(line)["run"]["runId"], flush=True)
"""


class Stage:
    def __init__(self, store, folder):
        self.store, self.folder = store, folder
        self.processes, self.servers = {}, {}
        self.acknowledged = {"first": [], "second": [], "python": [], "load": []}
        self.is_over = threading.Event()
        self.reader = lineagedb.open(store.path, read_only=True)

    def acknowledge(self, role, runs):
        """Whatever is acknowledged must be seen at once, by this process and by a server."""
        self.acknowledged[role].extend(runs)
        assert self.reader.events(run=runs[-1])["events"], f"a stale read after {role}"
        try:
            status, answer = random.choice(list(self.servers.values())).request(f"events?run={runs[-1]}")
        except (OSError, HTTPException, IndexError):
            return
        assert status == 200 and answer["events"], f"a stale server after {role}: {answer}"

    def serve(self, role):
        server = Server(self.store, [], name=role)
        self.processes[role] = server.process
        try:
            server.wait_until_listening()
        except TypeError:
            return
        self.servers[role] = server
        while not self.is_over.is_set():
            body = some_event(role)
            try:
                status, answer = server.request("lineage", body)
            except (OSError, HTTPException):
                return
            assert status == 201, answer
            self.acknowledge(role, [body["run"]["runId"]])

    def record(self, role):
        command = [sys.executable, "-c", WRITER, self.store.path]
        writer = self.processes[role] = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        while not self.is_over.is_set():
            try:
                writer.stdin.write(f"{json.dumps(some_event(role))}\n".encode())
            except BrokenPipeError:
                return
            if not (line := writer.stdout.readline()).endswith(b"\n"):
                return
            self.acknowledge(role, [line.decode().strip()])

    def load(self, role):
        events = [some_event(role) for _ in range(500)]
        (self.folder / "load.jsonl").write_text("\n".join(map(json.dumps, events)))
        command = [BINARY, "--db", self.store.path, "ingest", self.folder / "load.jsonl"]
        self.processes[role] = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        if self.processes[role].wait() == 0:
            self.acknowledge(role, [it["run"]["runId"] for it in events])

    def play(self, role, part):
        while not self.is_over.is_set():
            part(role)
            if self.is_over.is_set():
                self.processes[role].kill()
            assert self.processes[role].wait() in (0, -9), role


def some_event(role):
    number = random.randrange(300)
    return event(f"{role}{number}", f"t{number}", f"t{number + 1}")


def test_nothing_acknowledged_is_lost_and_no_read_is_stale(store, tmp_path):
    lineagedb.open(store.path).close()
    stage, chance = Stage(store, tmp_path), random.Random(1)
    parts = {"first": stage.serve, "second": stage.serve, "python": stage.record, "load": stage.load}
    with ThreadPoolExecutor(len(parts)) as pool:
        players = [pool.submit(stage.play, *it) for it in parts.items()]
        kills = int(os.environ.get("KILLS", "16"))
        while kills and not any(it.done() for it in players):
            time.sleep(chance.uniform(0, 1))
            process = stage.processes.get(chance.choice(list(parts)))
            if process and process.poll() is None:
                process.kill()
                kills -= 1
        stage.is_over.set()
        for process in stage.processes.values():
            process.kill()
        [player.result() for player in players]
    stored = {run["id"] for run in stage.reader.runs(limit=10**7)["runs"]}
    assert all(runs and stored.issuperset(runs) for runs in stage.acknowledged.values())
    lineagedb.open(store.path).close()
    store.ask("verify")
    assert [it.name for it in tmp_path.glob("lineage.db*")] == ["lineage.db"]
    print({role: len(runs) for role, runs in stage.acknowledged.items()})
