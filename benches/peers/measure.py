"""Measures one peer, in a process of its own, and prints a line of JSON for the load and each turn.

Each line of its input names the case of the next turn.
"""

import json
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib import import_module
from pathlib import Path
from statistics import fmean, median
from time import perf_counter, sleep

from workload import Ask, Case, Commit, Peer, Question, Workload

LOADS = 3
BUSY = 2.0
"""Seconds of questions beside a writer."""
TRIAL = 0.3
"""Seconds for which the first way to ask runs, to settle which questions the ways race on."""

Samples = list[list[float]]


def timed(ask: Ask, question: Question) -> float:
    began = perf_counter()
    names = ask(question)
    seconds = perf_counter() - began
    if not question.accepts(names):
        sys.exit(f"wrong answer from {question.start} at {question.at}")
    return seconds


def fastest(forms: dict[str, Ask], case: Case) -> str:
    """Which way wins depends on the case and the version, so the few that ever do race."""
    sample, spent = [], 0.0
    for question in case.questions:
        sample.append(question)
        spent += timed(next(iter(forms.values())), question)
        if spent > TRIAL and len(sample) >= 3:
            break
    return min(forms, key=lambda form: min(sum(timed(forms[form], it) for it in sample) for _ in range(2)))


def alone(ask: Ask, case: Case, budget: float) -> Samples:
    samples: Samples = [[] for _ in case.questions]
    began = perf_counter()
    while not samples[-1] or perf_counter() - began < budget:
        for question, times in zip(case.questions, samples, strict=True):
            times.append(timed(ask, question))
    return samples


def write(commit: Commit, workload: Workload, budget: float) -> int:
    began = perf_counter()
    for count, batch in enumerate(workload.batches, 1):
        commit(batch)
        sleep(max(0, began + workload.pace * count - perf_counter()))
        if perf_counter() - began > budget:
            break
    return count


def beside_writer(ask: Ask, commit: Commit, workload: Workload, case: Case, budget: float) -> tuple[Samples, int]:
    samples: Samples = [[] for _ in case.questions]
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write, commit, workload, budget)
        while not writer.done() or not samples[-1]:
            for question, times in zip(case.questions, samples, strict=True):
                times.append(timed(ask, question))
        return samples, writer.result()


def measure(peer: Peer, workload: Workload, case: Case, budget: float, best: dict[str, str]) -> dict[str, object]:
    """`best` keeps each case's way to ask from one turn to the next."""
    ways = {"path": lambda _: peer.paths(), "tree": peer.trees, "cold": peer.first_questions}
    forms = ways.get(case.task, peer.reach)(case)
    if not forms:
        return {"note": "not raced"}
    form = best[case.name] = best.get(case.name) or fastest(forms, case)
    try:
        if case.task == "busy":
            samples, commits = beside_writer(forms[form], peer.writer(), workload, case, BUSY)
        else:
            samples, commits = alone(forms[form], case, budget), 0
    except RuntimeError as error:
        return {"note": f"failed: {error}"}
    # A median would hide the reads that a commit holds up.
    micros = 1e6 * fmean(map(fmean if commits else median, samples))
    return {"micros": micros, "note": form + (f", beside {commits} commits" if commits else "")}


def load(peer: Peer, folder: Path) -> float:
    # Otherwise its syncs would also write what a build or the peer before has left.
    os.sync()
    began = perf_counter()
    peer.load(folder / "edges.csv")
    return perf_counter() - began


def main(name: str, folder: Path, budget: float) -> None:
    workload = Workload.read(folder)
    kind: type[Peer] = getattr(import_module(f"peer_{name.lower()}"), name.capitalize() if name.islower() else name)
    loads = []
    for _ in range(LOADS - 1):
        with tempfile.TemporaryDirectory(dir=folder) as scratch, closing(kind(Path(scratch))) as peer:
            loads.append(load(peer, folder))
    with tempfile.TemporaryDirectory(dir=folder) as scratch, closing(kind(Path(scratch))) as peer:
        seconds = median([*loads, load(peer, folder)])
        size = sum(512 * file.stat().st_blocks for file in Path(scratch).rglob("*") if file.is_file())
        print(json.dumps({"version": peer.version, "seconds": seconds, "bytes": size}), flush=True)
        cases = {case.name: case for case in workload.cases}
        best: dict[str, str] = {}
        for line in sys.stdin:
            print(json.dumps(measure(peer, workload, cases[line.strip()], budget, best)), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), float(sys.argv[3]))
