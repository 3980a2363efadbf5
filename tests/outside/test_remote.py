"""`--url` gives what `--db` does."""

import gzip
import json
import os
import re
import shutil
import socket
import ssl
import subprocess
import threading

import pytest
import trustme
from conftest import BINARY, ROOT, event

AT = "--at 2026-03-04"
STORY = f"""
    ingest examples/retail
    ingest odd.jsonl.gz --format json
    ingest odd.jsonl.gz --skip-invalid --format json
    ingest --dbt examples/shop/earlier.json
    ingest --dbt examples/shop/earlier.json --namespace duckdb://shop --format json
    ingest --sql examples/sql --namespace wh {AT} --format csv
    ingest - --as csv --source sheet {AT}
    downstream staging.orders {AT} --tree
    downstream staging.customers#email {AT} --format csv
    upstream marts.revenue#total {AT} --format mermaid
    downstream orders {AT}
    downstream staging.orders {AT} --tag nothing
    select resource_type:model {AT} --format dbt
    show staging.customers --facet tags
    stats --format dot
    diff staging.orders --from 2026-03-01 --to 2026-03-12
    trace marts.daily_revenue {AT}
    doctor --naming
    check examples/rules.toml --at 2026-03-10
    check --dbt examples/shop --namespace duckdb://shop --format markdown
    naming --standard
    link staging.orders nowhere
    link staging.orders sheet --namespace google --always --note 'a=b&c'
    unlink staging.orders sheet --always --format dot
    retire load_orders {AT} --dry-run
    revoke 1
    unload shop
    events load_orders --limit 2
    erase --text orders --dry-run
    compact --before 2026-03-01 --dry-run --format csv
    retention --clear
    wait --after 3
"""


def run(folder, *arguments, **env):
    done = subprocess.run(
        [BINARY, *arguments],
        cwd=folder,
        env=os.environ | env,
        input="source,target\np,q\n",
        capture_output=True,
        text=True,
        check=False,
    )
    return done.returncode, done.stdout, done.stderr


def test_a_story_reads_the_same_from_a_file_and_from_a_server(serve, tmp_path):
    def steady(text):
        """Without the times of commits, and the name and the size of the store."""
        return re.sub(r"\d{4}-\S+\.\d+Z *|into .* s\b|,\d{6}\n| +", " ", text)

    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "odd.jsonl.gz").write_bytes(gzip.compress(f"{json.dumps(event('job'))}\n{{}}\n".encode()))
    url, statuses = serve("--token", "w").url, set()
    for line in STORY.strip().splitlines():
        local, remote = (
            run(tmp_path, *where, *line.split(), LINEAGEDB_TOKEN="w") for where in (["--db", "own.db"], ["--url", url])
        )
        assert (remote[0], steady(remote[1])) == (local[0], steady(local[1])), line
        assert sorted(steady(remote[2]).splitlines()) == sorted(steady(local[2]).splitlines()), line
        statuses.add(local[0])
    assert statuses == {0, 1, 2, 3}


def test_only_the_writing_token_writes_and_no_request_names_a_path(retail, serve, tmp_path):
    server = serve("--token", "w", "--read-token", "r")
    env = {"LINEAGEDB_URL": server.url, "LINEAGEDB_TOKEN": "r"}
    assert run(tmp_path, "stats", **env)[0] == run(tmp_path, "wait", "--timeout", "0", **env)[0] == 0
    for line in [
        "naming --standard",
        "revoke 1",
        f"ingest {ROOT}/examples/retail",
        f"check {ROOT}/examples/rules.toml",
    ]:
        assert run(tmp_path, *line.split(), **env) == (1, "", "error: this token may only read\n")
    assert "set LINEAGEDB_TOKEN" in run(tmp_path, "stats", **env | {"LINEAGEDB_TOKEN": ""})[2]
    for line in ["verify", "backup copy", "export out", "compact --keep 1d --archive out", "bench queries.csv"]:
        status, _, message = run(tmp_path, *line.split(), **env | {"LINEAGEDB_TOKEN": "w"})
        assert status == 2 and "through a server" in message, line
    for route, body, status in [
        ("compact", {"keep": "1d", "archive": str(tmp_path / "out")}, 400),
        ("backup", {}, 404),
    ]:
        assert server.request(route, body, authorization="Bearer w")[0] == status
    assert not (tmp_path / "out").exists() and retail.ask("stats")["commit"] == 1


def test_curl_can_load_a_manifest(serve):
    parts = ["-F", 'request={"namespace": "db"}', "-F", f"dbt=@{ROOT}/examples/shop/manifest.json"]
    answer = subprocess.check_output(["curl", "--silent", "--noproxy", "*", *parts, f"{serve().url}/api/v1/ingest"])
    assert json.loads(answer)["projects"] == ["shop"]


@pytest.fixture
def https(retail, serve, tmp_path):
    """The URL of a proxy with TLS, whose authority's certificate is in ca.pem."""
    authority, context, port = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), serve().port
    authority.issue_cert("localhost").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")

    def relay(listener):
        while True:
            try:
                with (
                    context.wrap_socket(listener.accept()[0], server_side=True) as client,
                    socket.create_connection(("127.0.0.1", port)) as server,
                ):
                    server.sendall(client.recv(1 << 16).replace(b"\r\n\r\n", b"\r\nconnection: close\r\n\r\n"))
                    client.sendall(server.makefile("rb").read())
            except OSError:
                if listener.fileno() < 0:
                    return

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, args=[listener], daemon=True).start()
        yield f"https://localhost:{listener.getsockname()[1]}"


def test_https_needs_a_certificate_that_is_trusted(https, tmp_path):
    status, _, message = run(tmp_path, "--url", https, "stats")
    assert status == 1 and "certificate" in message
    status, output, _ = run(
        tmp_path, "--url", https, "stats", "--format", "json", SSL_CERT_FILE=str(tmp_path / "ca.pem")
    )
    assert (status, json.loads(output)["runs"]) == (0, 65)
