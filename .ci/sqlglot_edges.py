"""Compares a dbt project's column edges with sqlglot's: sqlglot_edges.py BINARY FOLDER

The folder has manifest.json.gz, catalog.json.gz and sqlglot.tsv.gz. Exits 0 if we have 98% of sqlglot's edges.
"""

import csv
import gzip
import json
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

Column = tuple[str, str]


def our_inputs(binary: str, folder: Path) -> dict[Column, set[tuple[Column, bool]]]:
    """For each column, those with an edge into it, and whether that is direct."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [binary, "--db", f"{scratch}/db"]
        subprocess.run([*command, "ingest", "--dbt", folder, "--namespace", "db"], check=True)
        subprocess.run([*command, "export", f"{scratch}/out", "--format", "csv"], check=True, capture_output=True)
        texts = [Path(scratch, "out", f"{it}.csv").read_text() for it in ("nodes", "edges")]
    nodes, edges = (csv.DictReader(it.splitlines(keepends=True)) for it in texts)
    columns = {it["id"]: (it["name"].lower(), it["column"].lower()) for it in nodes if it["kind"] == "column"}
    inputs = defaultdict(set)
    for edge in edges:
        if edge["target_id"] in columns:
            inputs[columns[edge["target_id"]]].add((columns[edge["source_id"]], "indirect" not in edge["label"]))
    return inputs


def main() -> None:
    binary, folder = sys.argv[1], Path(sys.argv[2])
    models = json.loads(gzip.decompress((folder / "manifest.json.gz").read_bytes()))["nodes"].values()
    inlined = [it for it in models if it["config"].get("materialized") == "ephemeral"]
    ephemeral = {f"{it['database']}.{it['schema']}.{it['alias']}".lower() for it in inlined}
    inputs = our_inputs(binary, folder)

    def seen_through(column: Column) -> set[tuple[Column, bool]]:
        """sqlglot sees an ephemeral model as a CTE, and we as a node."""
        found = {it for it in inputs.get(column, ()) if it[0][0] not in ephemeral}
        for source, is_direct in inputs.get(column, set()) - found:
            found |= {(further, is_direct and also) for further, also in seen_through(source)}
        return found

    targets = [it for it in inputs if it[0] not in ephemeral]
    labelled = {((*source, *target), is_direct) for target in targets for source, is_direct in seen_through(target)}
    ours, direct = {edge for edge, _ in labelled}, {edge for edge, is_direct in labelled if is_direct}
    rows = gzip.decompress((folder / "sqlglot.tsv.gz").read_bytes()).decode().lower().splitlines()
    theirs = {tuple(row.split("\t")) for row in rows}
    for heading, edges in ("only sqlglot's", theirs - ours), ("only ours, direct", direct - theirs):
        for target, count in Counter(edge[2] for edge in edges).most_common():
            print(f"{heading}: {count} into {target}, such as {min(it for it in edges if it[2] == target)}")
    print(f"{len(theirs & ours)} of sqlglot's {len(theirs)} edges; {len(direct - theirs)} more direct ones")
    sys.exit(len(theirs & ours) < 0.98 * len(theirs))


if __name__ == "__main__":
    main()
