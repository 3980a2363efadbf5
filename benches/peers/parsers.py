"""Times lineagedb and sqlglot on the same SQL: benches/peers/run sql [PATH...]

A path is a dbt folder with manifest.json.gz and catalog.json.gz, or JSON lines with `sql`, `dialect` and perhaps `schema`.
With none, the cases of the tests are used. Each side reads each text once, on one thread. Only the texts in which sqlglot
traces a query without an error are counted.
"""

import gzip
import json
import logging
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import sqlglot
from sqlglot.lineage import lineage

ROOT = Path(__file__).resolve().parents[2]
Request = dict[str, Any]


def of_tests() -> list[Request]:
    lines = (ROOT / "tests/library/sql.txt").read_text().splitlines()
    cases = [line.split(": ", 1) for line in lines if line[:1].isalpha()]
    tables = {"a": ["id", "k", "p", "q"], "b": ["id", "k", "s"], "t": ["x", "y"]}
    return [{"text": text, "dialect": dialect, "tables": tables} for dialect, text in cases]


def of_cases(path: Path) -> list[Request]:
    cases = map(json.loads, path.read_text().splitlines())
    return [{"text": it["sql"], "dialect": it["dialect"], "tables": it.get("schema", {})} for it in cases]


def of_project(folder: Path) -> list[Request]:
    """Each model, with the tables of the catalog that its code names."""
    files = (folder / f"{it}.json.gz" for it in ("manifest", "catalog"))
    manifest, catalog = (json.loads(gzip.decompress(it.read_bytes())) for it in files)
    tables = {
        "{database}.{schema}.{name}".format(**it["metadata"]): list(it["columns"])
        for it in (catalog["nodes"] | catalog["sources"]).values()
    }
    codes = [it.get("compiled_code") for it in manifest["nodes"].values() if it["resource_type"] == "model"]
    dialect = manifest["metadata"]["adapter_type"]
    return [
        {"text": code, "dialect": dialect, "tables": {n: c for n, c in tables.items() if n in code.replace('"', "")}}
        for code in codes
        if code
    ]


def sqlglot_seconds(request: Request) -> float | None:
    dialect = request["dialect"] if sqlglot.Dialect.get(request["dialect"]) else ""
    schema: dict[str, Any] = {}
    for name, columns in request["tables"].items():
        holder = schema
        for part in name.split("."):
            holder = holder.setdefault(part, {})
        holder.update(dict.fromkeys(columns, "text"))
    start = time.perf_counter()
    try:
        statements = sqlglot.parse(request["text"], dialect=dialect)
        queries = [query for it in statements if it and (query := it.find(sqlglot.exp.Query))]
        for query in queries:
            lineage(None, query.unnest(), schema, dialect=dialect, trim_selects=False, copy=False)
    except sqlglot.errors.SqlglotError:
        return None
    return time.perf_counter() - start if queries else None


def our_seconds(requests: list[Request]) -> list[float]:
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(json.dumps(it) + "\n" for it in requests)
        file.flush()
        command = ["cargo", "bench", "--quiet", "--bench", "statements", "--", "--requests", file.name]
        return [float(it) for it in subprocess.check_output(command, cwd=ROOT, text=True).split()]


def race(title: str, requests: list[Request]) -> None:
    ours = our_seconds(requests)
    # sqlglot loads each dialect at its first use.
    for dialect in {it["dialect"] for it in requests}:
        sqlglot_seconds({"text": "select p from a", "dialect": dialect, "tables": {}})
    pairs = [(our, their) for our, their in zip(ours, map(sqlglot_seconds, requests), strict=True) if their]
    for name, measure in ("median", statistics.median), ("total", sum):
        our, their = (1000 * measure([pair[side] for pair in pairs]) for side in (0, 1))
        print(f"| {title}, {len(pairs)} texts | {name} | {our:.3f} | {their:.3f} | {their / our:.0f} |")


def main() -> None:
    logging.disable()
    print(f"| Texts | ms | lineagedb | sqlglot {sqlglot.__version__} | Ratio |\n|---|---|--:|--:|--:|")
    for path in map(Path, sys.argv[1:]):
        race(path.name, of_project(path) if path.is_dir() else of_cases(path))
    if not sys.argv[1:]:
        race("the tests' cases", of_tests())


if __name__ == "__main__":
    main()
