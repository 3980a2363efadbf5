"""DataHub's own client, as a writer to the server and as a reader of exports."""

import json
import os
import sqlite3
import subprocess
from contextlib import closing
from datetime import UTC, datetime

from conftest import ROOT


def datahub(folder, recipe, *flags):
    (folder / "recipe.yml").write_text(json.dumps(recipe))
    command = [ROOT / "target/datahub/bin/datahub", "ingest", "-c", "recipe.yml", "--no-spinner", *flags]
    quiet = {"DATAHUB_TELEMETRY_ENABLED": "false", "DATAHUB_SKIP_CONFIG": "true", "HOME": str(folder)}
    done = subprocess.run(command, cwd=folder, env=os.environ | quiet, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "HTTPError" not in done.stderr


def test_a_pipeline_writes_to_the_server_and_a_changed_view_shows(serve, store, tmp_path):
    server, times = serve("--token", "secret"), []
    recipe = {
        "pipeline_name": "nightly",
        "source": {"type": "sqlalchemy", "config": {"platform": "sqlite", "connect_uri": "sqlite:///shop.sqlite"}},
        "sink": {"type": "datahub-rest", "config": {"server": f"{server.url}/datahub", "token": "secret"}},
    }
    for source in ["orders", "payés"]:
        with closing(sqlite3.connect(tmp_path / "shop.sqlite")) as shop:
            shop.executescript(f"""
                CREATE TABLE IF NOT EXISTS {source} (id INTEGER, amount REAL);
                DROP VIEW IF EXISTS revenue;
                CREATE VIEW revenue AS SELECT sum(amount) AS total FROM main.{source};
            """)
        datahub(tmp_path, recipe)
        times.append(datetime.now(UTC).isoformat())
    change = store.ask("diff", "main.revenue", "--upstream", "--from", times[0], "--to", times[1])
    assert {it["name"]: it["net"] for it in change["nodes"]} == {"main.orders": "lost", "main.payés": "gained"}
    columns = store.ask("upstream", "main.revenue", "--column", "total")["nodes"]
    assert [(it["name"], it["column"]) for it in columns] == [("main.payés", "amount")]

    store.run("export", tmp_path / "all", "--format", "csv")
    assert "nightly" not in (tmp_path / "all/nodes.csv").read_text()
    assert server.request("/datahub/aspects?action=ingestProposalBatch", {"proposals": []})[0] == 401


def test_the_file_source_takes_an_export(retail, tmp_path):
    retail.run("export", tmp_path / "out", "--format", "datahub")
    source, sink = {"path": "out/datahub.json"}, {"filename": "again.json"}
    datahub(
        tmp_path,
        {"source": {"type": "file", "config": source}, "sink": {"type": "file", "config": sink}},
        "--strict-warnings",
    )
    written, read = (json.loads((tmp_path / it).read_text()) for it in ("out/datahub.json", "again.json"))
    assert {(it["entityUrn"], it["aspectName"]) for it in written} <= {
        (it["entityUrn"], it["aspectName"]) for it in read
    }

    before = retail.ask("downstream", "staging.orders", "--kind", "dataset")
    retail.path = tmp_path / "copy.db"
    retail.run("ingest", "--as", "datahub", tmp_path / "again.json")
    after = retail.ask("downstream", "staging.orders", "--kind", "dataset")
    assert sorted(it["depth"] for it in after["nodes"]) == sorted(it["depth"] for it in before["nodes"])
