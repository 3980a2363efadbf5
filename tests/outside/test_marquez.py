"""Marquez's own client against the server.

The demo events are Marquez's, and are used where ../shared has them. Where MARQUEZ_OPENAPI names Marquez's
spec/openapi.yml, each response is also held against that.
"""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

import jsonschema
import pytest
import requests
import yaml
from conftest import ROOT
from marquez_client import MarquezClient
from marquez_client.errors import APIError

DEMO = ROOT.parent / "shared/corpus/openlineage/marquez"
SHOP = "food_delivery"


def lenient(schema):
    """The document has no null, though its own examples do. It calls some lists of tags strings."""
    if isinstance(schema, list):
        return [lenient(it) for it in schema]
    if not isinstance(schema, dict):
        return schema
    schema = {key: lenient(it) for key, it in schema.items() if it is not None and key not in ("example", "examples")}
    if "properties" in schema:
        needed = schema.get("required", ())
        for name, it in schema["properties"].items():
            if name == "tags" and it.get("type") == "string":
                schema["properties"][name] = {"type": "array", "items": {"type": "string"}}
            elif name not in needed or name in ("description", "type"):
                schema["properties"][name] = {"anyOf": [{"type": "null"}, it]}
    if "oneOf" in schema:
        schema["anyOf"] = schema.pop("oneOf")
    return schema


@pytest.fixture(autouse=True)
def held_to_the_document(monkeypatch):
    if "MARQUEZ_OPENAPI" not in os.environ:
        return
    document = lenient(yaml.safe_load(Path(os.environ["MARQUEZ_OPENAPI"]).read_text()))
    schemas = document["components"]["schemas"]
    # Marquez gives the facets by name here, and a column's node has a type that the document lacks.
    schemas["FacetsResult"]["properties"]["facets"] = {"$ref": "#/components/schemas/RunFacets"}
    schemas["NodeType"]["enum"].append("DATASET_FIELD")
    send = requests.Session.send

    def checked(session, request, **options):
        response = send(session, request, **options)
        path = urlsplit(request.url).path.removeprefix("/api/v1")
        for pattern, methods in document["paths"].items():
            operation = methods.get(request.method.lower())
            if response.ok and operation and re.fullmatch(re.sub(r"{\w+}", "[^/]+", pattern), path):
                [answer] = operation["responses"].values()
                schema = answer["content"]["application/json"]["schema"]
                jsonschema.Draft7Validator(schema | {"components": document["components"]}).validate(response.json())
                print("held", request.method, pattern)
        return response

    monkeypatch.setattr(requests.Session, "send", checked)


@pytest.fixture
def demo(store, serve):
    if not DEMO.is_dir():
        pytest.skip("Marquez's demo events are not here")
    store.run("ingest", DEMO)
    return serve()


def get(server, path, **parameters):
    response = requests.get(f"{server.url}/api/v1/{path}", params=parameters, timeout=60)
    response.raise_for_status()
    return response.json()


def names(items):
    return [it["name"] for it in items]


def walk(server):
    """Follows each list to each of its items. Gives how many datasets and runs there were."""
    client, datasets, runs = MarquezClient(server.url), 0, 0
    for namespace in client.list_namespaces()["namespaces"]:
        name = namespace["name"]
        assert client.get_namespace(name) == namespace
        for dataset in client.list_datasets(name)["datasets"]:
            datasets += 1
            assert client.get_dataset(name, dataset["name"]) == dataset
            assert client.get_source(dataset["sourceName"]) in client.list_sources()["sources"]
            version = client.list_dataset_versions(name, dataset["name"])["versions"][0]
            assert client.get_dataset_version(name, dataset["name"], dataset["currentVersion"]) == version
            start = f"dataset:{name}:{dataset['name']}"
            assert start in [it["id"] for it in get(server, "lineage", nodeId=start, depth=1)["graph"]]
            columns = client.get_column_lineage_by_dataset(name, dataset["name"])["graph"]
            assert bool(columns) == bool(dataset["columnLineage"])
        for job in client.list_jobs(name)["jobs"]:
            assert client.get_job(name, job["name"]) == job
            for run in client.list_job_runs(name, job["name"], limit=2)["runs"]:
                runs += 1
                assert get(server, f"jobs/runs/{run['id']}")["id"] == run["id"]
                assert get(server, f"jobs/runs/{run['id']}/facets", type="job")["runId"] == run["id"]
    return datasets, runs


def test_the_lists_of_the_example_lead_to_their_items(retail, serve):
    datasets, runs = walk(serve())
    assert datasets == retail.ask("stats")["datasets"] and runs > 0


def test_the_lists_of_the_demo_lead_to_their_items(demo, store):
    datasets, runs = walk(demo)
    assert datasets == store.ask("stats")["datasets"] and runs > 13


def test_the_demo_has_what_its_events_say(demo):
    client = MarquezClient(demo.url)
    # One dataset is named only in column lineage.
    assert (client.list_datasets(SHOP)["totalCount"], client.list_jobs(SHOP)["totalCount"]) == (14, 13)
    assert names(client.list_datasets(SHOP, limit=2, offset=1)["datasets"]) == [
        "public.customers",
        "public.delivery_7_days",
    ]
    job = client.get_job(SHOP, "etl_orders_7_days")
    assert names(job["outputs"]) == ["public.orders_7_days"] and "public.menus" in names(job["inputs"])
    run = client.get_job_run(job["latestRun"]["id"])
    assert (run["state"], run["jobVersion"]["name"]) == ("COMPLETED", "etl_orders_7_days")
    [written] = [it["datasetVersionId"] for it in run["outputDatasetVersions"]]
    assert client.get_dataset_version(SHOP, written["name"], written["version"])["createdByRun"] == run
    # All of the demo's runs start together, so this one read what no run had written yet.
    read = run["inputDatasetVersions"][0]["datasetVersionId"]
    assert client.get_dataset_version(SHOP, read["name"], read["version"])["createdByRun"] is None

    graph = client.get_column_lineage_by_dataset_field(SHOP, "public.orders_7_days", "order_id", with_downstream=True)
    [column] = [it for it in graph["graph"] if it["id"] == f"datasetField:{SHOP}:public.orders_7_days:order_id"]
    assert [(it["dataset"], it["field"]) for it in column["data"]["inputFields"]] == [("public.orders", "id")]
    of_job = client.get_column_lineage_by_job(SHOP, "etl_orders_7_days", version=job["currentVersion"])
    assert (
        of_job["graph"]
        == client.get_column_lineage_by_dataset(SHOP, "public.orders_7_days", version=run["id"])["graph"]
        != []
    )

    found = get(demo, "search", q="MENU", filter="JOB", sort="NAME")
    assert (found["totalCount"], names(found["results"])) == (2, ["etl_menu_items", "etl_menus"])
    events = get(demo, "events/lineage", limit=5)
    assert events["events"] == client.list_events(limit=5)["events"] and events["totalCount"] > 26
    assert client.list_events(SHOP)["totalCount"] == 26


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_tags_are_kept_and_other_writes_are_refused(demo, store):
    client = MarquezClient(demo.url)
    assert client.create_tag("PII", "Personal") == {"name": "PII", "description": "Personal"}
    assert client.tag_dataset(SHOP, "public.customers", "gold")["tags"] == ["gold"]
    fields = client.tag_dataset_field(SHOP, "public.customers", "email", "PII")["fields"]
    assert [it["name"] for it in fields if it["tags"] == ["PII"]] == ["email"]
    assert names(client.list_tags()["tags"]) == ["PII", "gold"]
    assert names(store.ask("select", "tag:PII")["nodes"]) == ["public.customers"]
    for refused in lambda: client.create_namespace("new", "me"), lambda: client.create_job_run(SHOP, "etl_menus"):
        with pytest.raises(APIError) as error:
            refused()
        assert "OpenLineage events" in error.value.__cause__.response.json()["message"]


def test_the_read_token_cannot_tag_or_delete(retail, serve):
    server = serve("--token", "writer", "--read-token", "reader")
    job = f"{server.url}/api/v1/namespaces/airflow/jobs/load_orders"
    reader = {"Authorization": "Bearer reader"}
    asked = [("get", job, {}), ("get", job, reader), ("post", f"{job}/tags/a", reader), ("delete", job, reader)]
    statuses = [
        requests.request(method, url, headers=headers, timeout=60).status_code for method, url, headers in asked
    ]
    assert statuses == [401, 200, 403, 403]
