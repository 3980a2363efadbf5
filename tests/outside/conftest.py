"""The binary among real clients. LINEAGEDB_BINARY names it, and is the debug build by default."""

import json
import os
import re
import subprocess
import time
import uuid
from http.client import HTTPConnection
from pathlib import Path

import pytest
from browsing import CORPUS, Proxy, launch
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("LINEAGEDB_BINARY", ROOT / "target/debug/lineagedb")).resolve()


def event(job, source="a", target="b", at="2026-01-01T00:00:00Z"):
    return {
        "eventType": "COMPLETE",
        "eventTime": at,
        "run": {"runId": str(uuid.uuid4())},
        "job": {"namespace": "jobs", "name": job},
        "inputs": [{"namespace": "db", "name": source}],
        "outputs": [{"namespace": "db", "name": target}],
    }


class Store:
    def __init__(self, path):
        self.path = path

    def run(self, *arguments):
        done = subprocess.run([BINARY, "--db", self.path, *arguments], capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def load(self, events):
        file = self.path.with_suffix(".json")
        file.write_text(json.dumps(events))
        self.run("ingest", file)

    def ask(self, *arguments):
        return json.loads(self.run(*arguments, "--format", "json"))


class Server:
    def __init__(self, store, arguments, name="server"):
        self.log = store.path.with_name(f"{name}.log")
        with self.log.open("w") as log:
            command = [BINARY, "--db", store.path, "serve", "--listen", "127.0.0.1:0", *arguments]
            self.process = subprocess.Popen(command, stderr=log)

    def wait_until_listening(self):
        until(lambda: "listening" in self.log.read_text() or self.process.poll() is not None)
        self.port = int(re.search(r"127.0.0.1:(\d+)\n", self.log.read_text())[1])
        self.url = f"http://127.0.0.1:{self.port}"

    def connect(self):
        return HTTPConnection("127.0.0.1", self.port, timeout=60)

    def request(self, path, body=None, **headers):
        """Gives the status and the body. It is a POST if there is a body."""
        connection = self.connect()
        body = json.dumps(body) if isinstance(body, dict | list) else body
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        path = path if path.startswith("/") else f"/api/v1/{path}"
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        text = response.read().decode()
        connection.close()
        return response.status, json.loads(text) if "json" in response.getheader("content-type", "") else text


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "lineage.db")


@pytest.fixture
def retail(store):
    store.run("ingest", ROOT / "examples/retail")
    return store


@pytest.fixture
def serve(store):
    servers = []

    def start(*arguments):
        servers.append(Server(store, arguments))
        servers[-1].wait_until_listening()
        return servers[-1]

    yield start
    for server in servers:
        server.process.kill()
        server.process.wait()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors


@pytest.fixture
def proxy(serve):
    proxy = Proxy(serve())
    yield proxy
    proxy.held.clear()
    proxy.shutdown()
    proxy.server_close()


@pytest.fixture
def dbt_shop(store):
    for revision in sorted(CORPUS.glob("captured/dbt-shop/rev*")):
        store.run("ingest", "--dbt", revision / "manifest.json.gz", "--namespace", "duckdb://shop.duckdb")
        store.run("ingest", revision / "events.jsonl")
    return store
