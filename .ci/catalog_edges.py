"""Loads each sample of a catalog, and holds the edges against a reading of its own.

python3 .ci/catalog_edges.py BINARY FOLDER
"""

import csv
import gzip
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

Node = tuple[str, str, str]
Edge = tuple[Node, Node]
JOB = ("", "a job", "")


def text(path: Path) -> str:
    return gzip.decompress(path.read_bytes()).decode() if path.suffix == ".gz" else path.read_text()


def of_urn(urn: str) -> Node:
    def plain(name: str) -> str:
        return re.sub("%2[C89]", lambda it: unquote(it[0]), name)

    if it := re.fullmatch(r"urn:li:schemaField:\((.*\)),(.*)\)", urn):
        return (*of_urn(it[1])[:2], plain(re.sub(r"\[\w+=[^]]*\]\.?", "", it[2]).strip(".")))
    if it := re.fullmatch(r"urn:li:dataset:\(urn:li:dataPlatform:([^,]*),(.*),(\w+)\)", urn):
        return f"datahub://{it[1]}/{it[3]}", plain(it[2]), ""
    if it := re.fullmatch(r"urn:li:dataJob:\(urn:li:dataFlow:\(([^,]*),(.*),([^,]*)\),(.*)\)", urn):
        return f"datahub://{it[1]}/{it[3]}", plain(f"{it[2]}.{it[4]}"), ""
    it = re.fullmatch(r"urn:li:(chart|dashboard):\(([^,]*),(.*)\)", urn)
    assert it, urn
    return f"datahub://{it[2]}/{it[1]}", plain(it[3]), ""


def final_aspects(path: Path) -> dict[tuple[str, str], Any]:
    """What DataHub's server would hold after the file."""
    held: dict[tuple[str, str], Any] = {}
    for record in json.loads(text(path)):
        for snapshot in record.get("proposedSnapshot", {}).values():
            for aspect in snapshot["aspects"]:
                ((kind, body),) = aspect.items()
                held[snapshot["urn"], kind.rsplit(".", 1)[1].lower()] = body
        if "aspectName" not in record:
            continue
        key, aspect = (record["entityUrn"], record["aspectName"].lower()), record["aspect"]
        body = aspect["json"] if "json" in aspect else json.loads(aspect["value"])
        if record["changeType"] != "PATCH":
            held[key] = body
            continue
        for step in body["patch"] if isinstance(body, dict) else body:
            field, *keys = (it.replace("~1", "/").replace("~0", "~") for it in step["path"].split("/")[1:])
            assert step["op"] != "remove", "no sample has one"
            item = step["value"]
            if field == "fineGrainedLineages":
                item = {"upstreams": [keys[3]], "downstreams": [keys[1]]}
            aspect = held.setdefault(key, {})
            aspect[field] = [*aspect.get(field, []), item] if keys else item
    return held


def urns(body: Any, *fields: str) -> list[Node]:
    listed = [it for field in fields for it in body.get(field) or []]
    found = (
        it if isinstance(it, str) else it.get("dataset") or it.get("destinationUrn") or it["string"] for it in listed
    )
    return [of_urn(it) for it in found]


def datahub(path: Path) -> Iterator[Edge]:
    held = final_aspects(path)
    for (urn, aspect), body in held.items():
        if aspect == "dataprocessinstancerelationships" and "dataJob" in (body.get("parentTemplate") or ""):
            job = of_urn(body["parentTemplate"])
            yield from ((it, job) for it in urns(held.get((urn, "dataprocessinstanceinput"), {}), "inputs"))
            yield from ((job, it) for it in urns(held.get((urn, "dataprocessinstanceoutput"), {}), "outputs"))
        if held.get((urn, "status"), {}).get("removed"):
            continue
        if aspect in ("upstreamlineage", "datajobinputoutput", "chartinfo", "dashboardinfo"):
            own = of_urn(urn)
            inputs = [it for it in body if re.match("upstreams|input|chart(s|Edges)|dataset|dashboards", it)]
            yield from ((it, own) for it in urns(body, *(it for it in inputs if "Fields" not in it)))
            yield from ((own, it) for it in urns(body, "outputDatasets", "outputDatasetEdges"))
            for entry in body.get("fineGrainedLineages") or []:
                pairs = ((a, b) for a in urns(entry, "upstreams") for b in urns(entry, "downstreams"))
                yield from ((a, b) for a, b in pairs if a[2] and b[2])
        if aspect == "inputfields":
            for entry in body["fields"]:
                yield of_urn(entry["schemaFieldUrn"]), (*of_urn(urn)[:2], entry["schemaField"]["fieldPath"])


def atlas(path: Path) -> Iterator[Edge]:
    def node(name: str) -> Node:
        lake = re.fullmatch(r"https://([^/]*\.dfs\.core\.windows\.net)/([^/]*)/(.*)", name)
        return (f"abfss://{lake[2]}@{lake[1]}", lake[3], "") if lake else ("atlas", name, "")

    answer = json.loads(text(path))
    held = {guid: it["attributes"] for guid, it in answer["guidEntityMap"].items()}
    for relation in answer["relations"]:
        source, target = held[relation["fromEntityId"]], held[relation["toEntityId"]]
        yield node(source["qualifiedName"]), node(target["qualifiedName"])
        for mapping in json.loads(target.get("columnMapping", "[]")):
            assert mapping["DatasetMapping"]["Source"] == "*"
            first, second = node(source["qualifiedName"])[:2], node(mapping["DatasetMapping"]["Sink"])[:2]
            yield from (((*first, it["Source"]), (*second, it["Sink"])) for it in mapping["ColumnMapping"])


def amundsen(path: Path) -> Iterator[Edge]:
    def node(key: str) -> Node:
        it = re.fullmatch(r"(\w+://\w+)\.(\w+)/([^/]*)/?(.*)", key)
        assert it
        return it[1], f"{it[2]}.{it[3]}", it[4]

    for row in list(csv.reader(text(path).splitlines()))[1:]:
        source, target = map(node, row)
        yield from [(source, target), ((*source[:2], ""), (*target[:2], ""))]


def bigquery(path: Path) -> Iterator[Edge]:
    def node(table: dict[str, str]) -> Node:
        """`table@time` is that table as it then was."""
        return "bigquery", ".".join(table.values()).partition("@")[0], ""

    jobs = json.loads(text(path))
    if isinstance(jobs, dict):
        yield from ((node(it), JOB) for it in jobs["statistics"]["query"]["referencedTables"])
        yield JOB, node(jobs["configuration"]["query"]["destinationTable"])
        return
    records = [(it["query"], it["extra_info"]) for it in jobs]
    views = {node(job["destination_table"]) for _, job in records if job["statement_type"] == "CREATE_VIEW"}
    for query, job in records:
        yield from ((node(it), JOB) for it in job["referenced_tables"])
        written = job["destination_table"]
        if written and not written["table_id"].startswith("anon") and "DROP" not in job["statement_type"]:
            yield JOB, node(written)
        # BigQuery lists the tables behind a view, and only the SQL names the view.
        words = set(re.findall(r"[\w.-]+", query)) if "DROP" not in job["statement_type"] else set()
        others = views - {node(written)} if written else views
        yield from ((it, JOB) for it in others if {it[1], it[1].partition(".")[2]} & words)
    tables = {node(it) for _, job in records for it in [*job["referenced_tables"], job["destination_table"]] if it}
    for wildcard in (it for it in tables if it[1].endswith("*")):
        yield from ((it, wildcard) for it in tables - {wildcard} if it[1].startswith(wildcard[1][:-1]))


def loaded(binary: str, path: Path, kind: str) -> tuple[set[Edge], dict[Node, Node]]:
    """The edges that hold now, and the listed name of each alias. BigQuery's jobs and columns are not in its records."""
    with tempfile.TemporaryDirectory() as scratch:
        for command in (["ingest", "--as", kind, str(path)], ["export", f"{scratch}/out", "--format", "csv"]):
            subprocess.run([binary, "--db", f"{scratch}/db", *command], check=True, stdout=subprocess.DEVNULL)
        nodes, aliases, edges = (
            list(csv.DictReader(text(Path(scratch, "out", f"{it}.csv")).splitlines()))
            for it in ("nodes", "aliases", "edges")
        )
    is_log = kind == "bigquery"
    named = {
        it["id"]: JOB if is_log and it["kind"] == "job" else (it["namespace"], it["name"], it["column"]) for it in nodes
    }
    holding = (it for it in edges if not it["known_to"] and (is_log or not it["valid_to"]))
    pairs = {(named[it["source_id"]], named[it["target_id"]]) for it in holding}
    listed = {(it["namespace"], it["name"], it["column"]): named[it["node_id"]] for it in aliases}
    return {it for it in pairs if not (is_log and it[0][2])}, listed


def check(binary: str, path: Path, kind: str) -> bool:
    got, listed = loaded(binary, path, kind)

    def canonical(edges: Any) -> set[Edge]:
        def own(node: Node) -> Node:
            return (*listed.get((*node[:2], ""), node)[:2], node[2])

        return {(own(a), own(b)) for a, b in edges if own(a)[:2] != own(b)[:2] or a[:2] == b[:2] and a != b}

    got, expected = (
        canonical(got),
        canonical({"datahub": datahub, "atlas": atlas, "amundsen": amundsen, "bigquery": bigquery}[kind](path)),
    )
    print(f"{path.name}: {len(got & expected)} of {len(expected)} edges, and {len(got - expected)} others")
    for edge in sorted(got ^ expected):
        print("  invented" if edge in got else "  missing", edge)
    return got == expected


def main(binary: str, folder: str) -> None:
    samples = sorted(it for it in Path(folder).glob("*/*.*"))
    passed = [check(binary, it, it.parent.name.replace("purview", "atlas")) for it in samples]
    sys.exit(not (passed and all(passed)))


if __name__ == "__main__":
    main(*sys.argv[1:])
