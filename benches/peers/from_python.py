"""Times reach questions from Python, with names as a list of str: benches/peers/run python

SQLite gets its recursive query, in the faster of its forms. The two sides take turns at each case.
"""

import subprocess
import tempfile
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from statistics import fmean, median
from typing import Any

import lineagedb
from measure import alone, fastest
from peer_sqlite import SQLite
from workload import Ask, Case, Workload

ROOT = Path(__file__).resolve().parents[2]
TARGETS = {"near": 5, "three_hops": 10, "impact": 10, "root_cause": 10, "hub": 10}


@cache
def text_of(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def ours(store: Any, case: Case) -> Ask:
    """A step is an edge, and a hop two of them."""
    reach, depth = store.downstream if case.down else store.upstream, case.steps and case.steps // 2
    return lambda question: reach(question.start, at=text_of(question.at), depth=depth).names()


def micros(ask: Ask, case: Case) -> float:
    return 1e6 * fmean(map(median, alone(ask, case, 2)))


def main() -> None:
    folder = ROOT / "target/peers"
    command = [
        "cargo",
        "bench",
        "-q",
        "--profile",
        "dev",
        "--bench",
        "peers",
        "--",
        "--folder",
        str(folder),
        "--workload-only",
    ]
    subprocess.run(command, check=True, cwd=ROOT)
    with tempfile.TemporaryDirectory(dir=folder) as scratch, lineagedb.open(Path(scratch, "store")) as db:
        db.ingest(folder / "edges.csv")
        sqlite = SQLite(Path(scratch))
        sqlite.load(folder / "edges.csv")
        print("| Class | SQLite, µs | `db` | Ratio | A snapshot | Ratio | Target |\n|---|--:|--:|--:|--:|--:|--:|")
        for case in (it for it in Workload.read(folder).cases if it.name in TARGETS):
            forms = {name: ask for name, ask in sqlite.reach(case).items() if "recursive" in name}
            theirs = micros(forms[fastest(forms, case)], case)
            with db.snapshot() as snapshot:
                times = [micros(ours(store, case), case) for store in (db, snapshot)]
            cells = " | ".join(f"{time:,.1f} | {theirs / time:.1f}" for time in times)
            print(f"| {case.name} | {theirs:,.1f} | {cells} | {TARGETS[case.name]} |")


if __name__ == "__main__":
    main()
