"""Holds `taint` and column lineage against what really differs in DuckDB, by every door, whole and blurred.

`JUDGE_SEEDS=1000 pytest -s tests/outside/test_judge.py` tries more pipelines, and prints the counts.
"""

import collections
import json
import os
import random
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from conftest import BINARY
from pipelines import BAD_NIGHT, INDIRECT, NIGHTS, pipeline, truth

NAMESPACE = "duckdb://wh"
REPLACING = {"replace", "drop", "truncate", "delete_all", "swap", "temporary", "staged", "refresh", "committed"}
REPLACING |= {"rolled_back", "fails", "every_other_night", *INDIRECT}


def clock(task, step):
    return f"2026-03-0{task.night}T{int(task.table[1:]) + 1:02}:{step:02}:00Z"


def garbled(text, chance):
    """No parser reads it, and a person still could."""
    return chance.choice([f"{text} ) )", text.replace("select ", "select ? ? ", 1), text.replace(" from ", " frm ", 1)])


def log(tasks, chance, is_joined=False):
    for task in tasks:
        rows = list(zip(task.texts, task.failed, strict=True))
        for step, (text, failed) in enumerate(
            [(";\n".join(task.texts), any(task.failed))] if is_joined and rows else rows
        ):
            blur = chance.choice(["text", "status", *[None] * 8]) if chance and "select" in text else None
            status = "failed" if failed else "running" if blur == "status" else "success"
            yield {
                "time": clock(task, step),
                "text": garbled(text, chance) if blur == "text" else text,
                "status": status,
            }


def events(tasks, chance, has_sql):
    """With its SQL, a producer says OVERWRITE of every write, and names only the tables that it can see."""
    for task in (it for it in tasks if it.statements):
        blur = chance.choice(["text", "facets", "end", *[None] * 9]) if chance else None
        # What no report has ever said cannot be known.
        is_bare = blur == "facets" and task.night > 1
        text = ";\n".join(garbled(it, chance) if blur == "text" and "select" in it else it for it in task.texts)
        facets = {}
        if (has_sql or task.form in REPLACING) and not is_bare:
            facets["lifecycleStateChange"] = {"lifecycleStateChange": "OVERWRITE"}
        if task.form in ("view", "redefined") and not is_bare and not has_sql:
            facets["datasetType"] = {"datasetType": "VIEW"}
        inputs = task.parents
        if has_sql and task.form in INDIRECT:
            inputs = ["other"] * (task.form == "function" and not is_bare)
        outputs = [task.table] + [f"{task.table}_stage"] * (task.form == "staged" and (not has_sql or is_bare))
        if has_sql and text.startswith("call") and not is_bare:
            outputs = []
        is_undone = any(task.failed) or "rollback" in task.texts and (not has_sql or is_bare)
        event = {
            "run": {"runId": f"{task.table}-{task.night}"},
            "job": {"namespace": "nightly", "name": task.table},
            "inputs": [{"namespace": NAMESPACE, "name": it} for it in inputs],
            "outputs": [{"namespace": NAMESPACE, "name": it, "facets": facets} for it in outputs],
        }
        event["job"]["facets"] = {"sql": {"query": text}} if has_sql and not is_bare else {}
        yield event | {"eventType": "START", "eventTime": clock(task, 0)}
        if blur != "end":
            yield event | {"eventType": "FAIL" if is_undone else "COMPLETE", "eventTime": clock(task, 30)}


def scripts(tasks, chance):
    texts = collections.defaultdict(dict)
    for task in tasks:
        texts[task.table].update(dict.fromkeys(task.texts))
    for table, all_texts in texts.items():
        yield (
            table,
            ";\n".join(
                garbled(it, chance) if chance and chance.random() < 0.1 and "select" in it else it for it in all_texts
            ),
        )


DOORS = {
    "log": log,
    "log of scripts": lambda tasks, chance: log(tasks, chance, is_joined=True),
    "events with SQL": lambda tasks, chance: events(tasks, chance, True),
    "events": lambda tasks, chance: events(tasks, chance, False),
    "scripts": scripts,
}


def ask(store, *arguments, lines=None):
    done = subprocess.run(
        [BINARY, "--db", store, "--format", "json", *arguments],
        input=lines,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def loaded(door, reports, folder):
    folder.mkdir()
    store = folder / "lineage.db"
    # The source is known to the store, whatever reads it.
    known = {"eventTime": "2026-01-01T00:00:00Z", "dataset": {"namespace": NAMESPACE, "name": "src"}}
    if door.startswith("events"):
        reports, known = [], "\n".join(map(json.dumps, [known, *reports]))
    ask(store, "ingest", "-", lines=known if isinstance(known, str) else json.dumps(known))
    if door == "scripts":
        for table, text in reports:
            (folder / f"{table}.sql").write_text(text)
        ask(store, "ingest", "--sql", *folder.glob("*.sql"), "--namespace", NAMESPACE, "--at", "2026-02-01")
    elif door.startswith("log"):
        ask(
            store, "ingest", "-", "--as", "queries", "--namespace", NAMESPACE, lines="\n".join(map(json.dumps, reports))
        )
    return store


def judged(seed):
    """The counts for one pipeline, and its faults."""
    tasks, counts, faults = pipeline(seed), collections.Counter(), []
    window = f"2026-03-0{BAD_NIGHT}..2026-03-0{BAD_NIGHT + 1}"
    with tempfile.TemporaryDirectory() as folder:
        real = truth(tasks, folder)
        for door, report in DOORS.items():
            listed = {}
            for how, chance in ("whole", None), ("blurred", random.Random(seed)):
                store = loaded(door, report(tasks, chance), Path(folder) / f"{door} {how}")
                taint = ask(store, "taint", "src", "--between", window, "--at", f"2026-03-0{NIGHTS}T23:00")
                listed[how] = {it["name"]: it["status"] for it in taint["nodes"]}
                faults += [(seed, door, how, "missed", it) for it in real.bad - listed[how].keys()]
                counts[door, "bad"] += len(real.bad)
                flow = ask(store, "downstream", "src#v", "--flow", "2026-01-01..")
                covered = {(it["name"], it.get("column")) for it in flow["nodes"] + flow["unknown"]}
                lost = [it for it in real.changed_columns if not {it, (it[0], None)} & covered]
                faults += [(seed, door, how, "column missed", it) for it in lost]
                counts[door, "changed columns"] += len(real.changed_columns)
            safer = (listed["whole"].keys() - listed["blurred"].keys()) & real.tables
            faults += [(seed, door, "blurred", "more reassuring", it) for it in safer]
            counts[door, "healed"] += len(real.healed)
            counts[door, "called clean"] += len(real.healed - listed["whole"].keys())
            counts[door, "called bad"] += sum(listed["whole"].get(it) == "bad" for it in real.bad)
    return counts, faults


def test_no_bad_table_is_missed_and_healed_ones_are_called_clean():
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(judged, range(int(os.environ.get("JUDGE_SEEDS", "20")))))
    counts = sum((it for it, _ in results), collections.Counter())
    print(*(f"{door}, {what}: {count}" for (door, what), count in sorted(counts.items())), sep="\n")
    assert [fault for _, faults in results for fault in faults] == []
    # A script has no runs, so nothing can show that it has healed a table.
    for door in DOORS.keys() - {"scripts"}:
        assert counts[door, "called clean"] >= 0.9 * counts[door, "healed"] > 0, door
