"""The recipes in examples/python, with the real tools. dbt and Airflow each have an environment under target/."""

import os
import re
import subprocess
import sys

import lineagedb
import nbclient
import nbformat
from conftest import ROOT

RECIPES = ROOT / "examples/python"


def run(tool, folder, *command, **env):
    path = f"{ROOT}/target/{tool}/bin:{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "DO_NOT_TRACK": "1", **env}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False, timeout=600)


def test_the_notebook_shows_a_table_and_a_drawing():
    notebook = nbformat.read(RECIPES / "impact.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": RECIPES}}).execute()
    page = notebook.cells[3].outputs[0].data["text/html"]
    assert page.count("marts.daily_revenue") > 1 and "<table" in page and "<svg" in page


def test_dbt_ol_writes_through_the_transport_and_a_breaking_deploy_stops(tmp_path):
    files = {
        "dbt_project.yml": "name: shop\nprofile: shop\nflags: {send_anonymous_usage_stats: false}",
        "profiles.yml": "shop: {target: prod, outputs: {prod: {type: duckdb, path: wh.duckdb}}}",
        "models/orders.sql": "select 1 as id, 'paid' as status",
        "models/paid.sql": "select id from {{ ref('orders') }} where status = 'paid'",
    }
    (tmp_path / "models").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)

    def deploy():
        return run("dbt", tmp_path, "python", RECIPES / "dbt_deploy.py", "lineage.db", "duckdb://wh.duckdb")

    done = deploy()
    assert done.returncode == 0, done.stdout + done.stderr
    with lineagedb.open(tmp_path / "lineage.db") as db:
        assert [it["state"] for it in db.runs("wh.main.paid")] == ["completed"]
        assert db.downstream("orders#status").names() == ["wh.main.paid#id"]
    (tmp_path / "models/orders.sql").write_text("select 1 as id")
    assert "wh.main.orders#status is removed" in deploy().stderr


def test_the_airflow_dag_compacts_and_checks(retail, tmp_path):
    (tmp_path / "rules.toml").write_text("[[coverage]]\nname = 'By hand'\nmax_percent_by_hand = 0")
    env = {
        "AIRFLOW_HOME": str(tmp_path),
        "AIRFLOW__CORE__DAGS_FOLDER": str(RECIPES / "airflow_dag.py"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "LINEAGEDB": str(retail.path),
        "LINEAGEDB_RULES": str(tmp_path / "rules.toml"),
    }
    for line in "db migrate", "dags test lineage_upkeep":
        done = run("airflow", tmp_path, "airflow", *line.split(), **env)
        assert done.returncode == 0, done.stdout + done.stderr
    assert retail.ask("retention")["keep"]
    retail.run("link", "staging.orders", "customer_health")
    assert (
        "the lineage breaks its rules"
        in run("airflow", tmp_path, "airflow", "dags", "test", "lineage_upkeep", **env).stdout
    )


def test_the_python_in_the_docs_runs(monkeypatch):
    monkeypatch.chdir(ROOT)
    for page in "README.md", "docs/python.md":
        blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
        assert blocks
        subprocess.run([sys.executable, "-c", "\n".join(blocks)], check=True)
