"""Holds the gate and `taint --format dbt` against what real dbt does on DuckDB.

`DBT_CHANGES=200 pytest -s tests/outside/test_dbt.py` tries more changes, and prints the counts.
"""

import json
import os
import shutil
import subprocess

from conftest import BINARY, ROOT, Store

TOOLS = ROOT / "target/dbt/bin"


def played(kind, count):
    command = [TOOLS / "python", "-B", ROOT / "tests/outside/dbt_projects.py", BINARY, kind, "0", str(count)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_the_gate_fails_every_change_that_breaks_and_few_others():
    changes = played("gate", int(os.environ.get("DBT_CHANGES", "16")))
    broken, sound = ([it for it in changes if it["builds"] == builds] for builds in (False, True))
    stopped = [it for it in sound if not it["passed"]]
    print(f"{len(broken)} broke, and the gate stopped {len(stopped)} of the other {len(sound)}")
    assert broken
    assert [it for it in broken if it["passed"]] == []
    assert len(stopped) <= 0.15 * len(sound), stopped


def test_what_taint_prints_leaves_the_database_clean():
    incidents = played("incident", 2)
    # In some projects the next build has mended all.
    assert any(it["before"]["wrong"] for it in incidents)
    for incident in incidents:
        assert set(incident["before"]["wrong"]) <= set(incident["before"]["listed"]), incident
        assert incident["after"] == {"wrong": [], "listed": []}, incident


def test_events_and_results_of_one_build_are_the_same_runs(tmp_path):
    project = shutil.copytree(ROOT / "examples/cafe", tmp_path / "cafe")
    transport = {"type": "file", "log_file_path": "events.jsonl", "append": True}
    (project / "openlineage.yml").write_text(json.dumps({"transport": transport}))
    environment = os.environ | {"PATH": f"{TOOLS}:{os.environ['PATH']}"}
    subprocess.run(["dbt-ol", "build"], cwd=project, env=environment, capture_output=True, check=True)
    events, results = [project / "events.jsonl"], ["--dbt", project, "--namespace", "duckdb://cafe.duckdb"]
    answers = []
    for number, loads in enumerate([[results], [events, results], [results, events]]):
        store = Store(tmp_path / f"{number}.db")
        for load in loads:
            store.run("ingest", *load)
        runs = [(it["job"], it["started"], it["ended"], it["state"]) for it in store.ask("runs", "revenue")["runs"]]
        taint = store.ask("taint", "prices", "--between", "1 day ago..")
        answers.append((runs, [(it["name"], it["status"]) for it in taint["nodes"]], taint["rerun"]))
        store.run("verify")
    assert answers[0] == answers[1] == answers[2]
    assert len(answers[0][0]) == 1


def test_why_names_a_thin_load_and_a_slow_model_and_nobody_else():
    command = [TOOLS / "python", "-B", ROOT / "tests/outside/dbt_mornings.py", BINARY, "0", "5"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    expected = {None: [], "rows": [["rows", "wh.main.orders"]], "slow": [["slow", "wh.main.rates"]]}
    mornings = [json.loads(line) for line in done.stdout.splitlines()]
    assert {it["planted"] for it in mornings} == set(expected)
    for morning in mornings:
        assert morning["suspects"][:1] == expected[morning["planted"]], mornings
        assert morning["verdict"] != "undecided"
