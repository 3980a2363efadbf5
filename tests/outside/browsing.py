"""A browser, and a proxy between it and the server."""

import csv
import os
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

expect.set_options(timeout=20_000)
CORPUS = Path(__file__).resolve().parents[3] / "shared/corpus"
needs_corpus = pytest.mark.skipif(not CORPUS.exists(), reason="the public files are not here")


def launch(playwright):
    """Chromium, or Firefox if LINEAGEDB_FIREFOX names its program. Firefox 153 needs Playwright 1.58."""
    if firefox := os.environ.get("LINEAGEDB_FIREFOX"):
        return playwright.firefox.launch(channel="moz-firefox", executable_path=firefox)
    flags = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    # Chromium's sandbox does not start as root.
    sandbox = hasattr(os, "geteuid") and os.geteuid() != 0
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags, chromium_sandbox=sandbox)


class Forward(BaseHTTPRequestHandler):
    def do_GET(self):
        proxy, path = self.server, self.path.removeprefix(Proxy.PREFIX)
        question = path.partition("?")[0].removeprefix("/api/v1/")
        time.sleep(proxy.latency)
        while question in proxy.held:
            time.sleep(0.05)
        if path == self.path or question in proxy.failing:
            return self.send_error(502)
        connection = proxy.behind.connect()
        connection.request("GET", path, headers={k: v for k, v in self.headers.items() if k != "Host"})
        response = connection.getresponse()
        body = response.read()
        self.send_response_only(response.status)
        for header in response.getheaders():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)
        connection.close()

    def log_message(self, *_):
        pass


class Proxy(ThreadingHTTPServer):
    """Serves under a sub-path, slowly. The questions that are `failing` fail, and those that are `held` wait."""

    PREFIX = "/tools/lineage"
    request_queue_size = 64

    def __init__(self, behind):
        super().__init__(("127.0.0.1", 0), Forward)
        self.behind, self.latency, self.failing, self.held = behind, 0.2, set(), set()
        self.url = f"http://127.0.0.1:{self.server_port}{self.PREFIX}/"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, *_):
        """The page drops the requests that it no longer needs."""


def settle(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def visit(page, proxy, **view):
    page.goto(f"{proxy.url}?{urlencode(view)}")
    settle(page)


def node(page, name):
    return page.locator(f".node[data-id$='/{name}']")


def downloaded(page):
    page.click("#list-tab")
    # Firefox does not tell its driver of a download, so this reads the file on its way there.
    page.evaluate("""() => {
        const create = URL.createObjectURL;
        URL.createObjectURL = (blob) => create((window.saved = blob));
    }""")
    page.click("#download")
    return list(csv.DictReader(page.evaluate("() => window.saved.text()").splitlines()))


def drawn_edges(page):
    """The ids at each end, and the mark."""
    script = "all => all.map(it => [it.dataset.source, it.dataset.target, it.classList[1] ?? ''])"
    return {tuple(it) for it in page.locator(".edge:not(.folded)").evaluate_all(script)}


def id_of(name):
    column = f"#{name['column']}" if name.get("column") else ""
    return f"{'job' if name['kind'] == 'job' else 'dataset'}:{name['namespace']}/{name['name']}{column}"
