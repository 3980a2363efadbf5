"""Races lineagedb and its peers on one workload, all from Python, prints a table, and draws a chart."""

import argparse
import json
import os
import subprocess
import sys
from math import inf
from pathlib import Path
from statistics import median
from typing import Any

from chart import draw
from workload import Workload

HERE = Path(__file__).resolve().parent
OURS = "lineagedb"
PEERS = ["SQLite", "DuckDB", "Raphtory", "Ladybug"]
ROUNDS = 3
"""A shared host's speed swings within seconds, so each case is timed at several moments."""


class Runner:
    """A database in a process of its own, which is idle between its turns."""

    def __init__(self, name: str, folder: Path, budget: str) -> None:
        print(f"loading {name}", file=sys.stderr)
        command: list[str | Path] = [sys.executable, "-B", "measure.py", name, folder, budget]
        self.name = name
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=HERE, bufsize=0)
        self.load = self.reply()
        self.turns: dict[str, list[float]] = {}

    @property
    def micros(self) -> dict[str, float]:
        return {case: median(times) for case, times in self.turns.items()}

    def reply(self) -> Any:
        assert self.process.stdout
        return json.loads(self.process.stdout.readline() or sys.exit(f"{self.name} stopped"))

    def take_turn(self, case: str) -> None:
        assert self.process.stdin
        self.process.stdin.write(f"{case}\n".encode())
        reply = self.reply()
        print(f"{case}, {self.name}: {reply['note']}", file=sys.stderr)
        if "micros" in reply:
            self.turns.setdefault(case, []).append(reply["micros"])


def figure(value: float) -> str:
    return "none" if value == inf else f"{value:,.{(value < 100) + (value < 10)}f}"


def table(runners: list[Runner]) -> str:
    rows = {f"{case}, µs": [it.micros.get(case, inf) for it in runners] for case in runners[0].micros}
    rows["bulk load, s"] = [it.load["seconds"] for it in runners]
    rows["on disk, MB"] = [it.load["bytes"] / 1e6 or inf for it in runners]
    lines = [["", *(f"{it.name} {it.load['version']}" for it in runners), "Best peer / ours"]]
    lines.append(["---", *["--:"] * (len(runners) + 1)])
    lines += [[row, *map(figure, cells), figure(min(cells[1:]) / cells[0])] for row, cells in rows.items()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--budget", default="0.4", help="seconds after which a turn gets no further pass")
    parser.add_argument(
        "--neo4j", metavar="URI", help="a scratch Neo4j to race too; see NEO4J_USERNAME, NEO4J_PASSWORD"
    )
    parser.add_argument("--cases", nargs="+", help="race only these, such as hub")
    args = parser.parse_args()
    if args.neo4j:
        os.environ["NEO4J_URI"] = args.neo4j

    folder = HERE.parents[1] / "target" / "peers"
    folder.mkdir(parents=True, exist_ok=True)
    generate = ["cargo", "bench", "-q", "--profile", "dev", "--bench", "peers", "--", "--folder"]
    subprocess.run([*generate, folder], check=True, cwd=HERE)
    runners = [Runner(name, folder, args.budget) for name in [OURS, *args.peers, *["Neo4j"] * bool(args.neo4j)]]
    cases = [it for it in Workload.read(folder).cases if not args.cases or it.name in args.cases]
    # Writes change the databases, so they come once, and last.
    for case in [it for it in cases if it.task != "busy"] * ROUNDS + [it for it in cases if it.task == "busy"]:
        for runner in runners:
            runner.take_turn(case.name)
    for runner in runners:
        runner.process.communicate()
    print(table(runners))
    (folder / "peers.svg").write_text(draw({it.name: it.micros for it in runners}))
    print(f"The chart is {folder / 'peers.svg'}", file=sys.stderr)


if __name__ == "__main__":
    main()
