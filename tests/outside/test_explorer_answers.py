"""What the explorer says of columns, windows, doubts and incidents, held against the command line's JSON."""

import json
import re
import shutil
import subprocess

from browsing import CORPUS, downloaded, drawn_edges, id_of, needs_corpus, node, settle, visit
from conftest import ROOT, event
from playwright.sync_api import expect


def links(page, title):
    return page.get_by_label(title).locator(".link").evaluate_all("all => all.map(it => it.title)")


def ends(edges, mark):
    return {(id_of(it["source"]), id_of(it["target"]), mark) for it in edges}


def test_a_cut_is_said_in_the_summary_the_list_and_the_file(retail, proxy, page):
    name = "shop.public.customers#email"
    visit(page, proxy, node=name, direction="downstream")
    assert retail.ask("downstream", name, "--depth", "3")["cut"] == "depth"
    expect(page.locator("#summary")).to_contain_text("there is more beyond this depth")
    assert downloaded(page)[-1]["status"] == "cut"
    page.fill("#filter", "nothing has this")
    expect(page.locator("#rows")).to_contain_text("The list is not whole")

    visit(page, proxy, node=name, direction="downstream", depth=9)
    whole, rows = retail.ask("downstream", name), downloaded(page)
    assert [id_of(it) for it in rows if it["kind"] != "edge"] == [id_of(it) for it in whole["nodes"] + whole["unknown"]]


def test_possible_edges_are_drawn_apart_with_their_reason_and_remedy(store, proxy, page):
    blind = event("blind", "other", "guess")
    blind["job"]["facets"] = {"sql": {"query": "INSERT INTO guess SELECT * FROM other JOIN TABLE(lookup()) USING (id)"}}
    store.load([blind, event("sure", "app", "copy"), event("after", "guess", "end")])
    answer = store.ask("downstream", "app", "--depth", "3", "--kind", "dataset", "--edges")
    assert {"guess", "end"} <= {it["name"] for it in answer["unknown"]}
    visit(page, proxy, node="app", direction="downstream")
    sure = ends(answer["edges"] + answer["unknown_edges"], "")
    assert drawn_edges(page) == sure | ends(answer["possible_edges"], "possible")
    expect(node(page, "end")).to_contain_class("unknown")
    assert page.locator(".edge.possible").first.evaluate("it => getComputedStyle(it).strokeDasharray") != "none"
    node(page, "guess").click()
    expect(page.get_by_label("Possible edges")).to_contain_text(re.compile("blind may read .* Load the SQL"))


def test_a_job_that_may_write_anything_is_drawn_and_a_comparison_lists_it(store, proxy, page):
    call = event("call", "other") | {"outputs": []}
    call["job"]["facets"] = {"sql": {"query": "CALL rebuild()"}}
    store.load([call, event("sure", "app", "copy")])
    answer = store.ask("downstream", "app", "--depth", "3", "--edges")
    assert [it["name"] for it in answer["unknown"]] == ["call"]
    visit(page, proxy, node="app", direction="downstream")
    assert ends(answer["possible_edges"], "possible") < drawn_edges(page)
    expect(page.get_by_label("Possible edges")).to_contain_text(answer["possible_edges"][0]["text"])
    visit(page, proxy, node="app", direction="downstream", compare="2026-02-01")
    assert ("call", "unknown") in {(it["name"], it["status"]) for it in downloaded(page)}


def test_a_far_suspect_in_a_wide_graph_is_drawn_and_texts_stay_as_they_came(store, proxy, page):
    failed = event("load", "outside", "z_root", "2026-01-02T00:00:00Z") | {"eventType": "FAIL"}
    failed["run"]["facets"] = {"errorMessage": {"message": "no column `at` in `orders`"}}
    last = event("last", "z_near", "wide")
    last["outputs"][0]["facets"] = {"snapshot": {"id": 2**53 + 1}}
    sides = [event(f"side{n}", f"side{n}", "wide") for n in range(14)]
    sides += [event(f"feed{n}", f"feed{n}", f"side{n % 14}") for n in range(200)]
    store.load([failed, event("first", "z_root", "z_far"), event("then", "z_far", "z_near"), last, *sides])
    [suspect] = store.ask("why", "wide")["suspects"]
    visit(page, proxy, node="wide", why=1)
    expect(node(page, "z_root")).to_contain_class("suspect")
    expect(node(page, "z_root")).to_be_in_viewport()
    assert "`at`" in suspect["text"]
    assert suspect["text"] in [it["detail"] for it in downloaded(page)]
    expect(page.get_by_label("Facets")).to_contain_text(str(2**53 + 1))


def test_a_column_may_have_a_hash_in_its_name(store, proxy, page):
    run = event("load")
    run["outputs"][0]["facets"] = {"schema": {"fields": [{"name": "order#1"}]}}
    store.load([run])
    visit(page, proxy, node="b")
    page.locator(".column").click()
    expect(page.locator("#details h2")).to_have_text("b#order#1")


def test_a_job_with_no_outputs_is_downstream(store, proxy, page):
    store.load([event("mailer") | {"outputs": []}])
    visit(page, proxy, node="a")
    expect(node(page, "mailer")).to_be_visible()
    expect(page.locator("#summary")).to_contain_text("Downstream: 1 job with no output")
    expect(page.locator("body")).not_to_contain_text("filters hide")
    assert [id_of(it) for it in downloaded(page)] == [id_of(it) for it in store.ask("downstream", "a")["nodes"]]


def test_a_bad_run_is_named_and_a_time_before_it_is_too_early(store, proxy, page):
    store.run("ingest", ROOT / "examples/incident")
    visit(page, proxy, node="fx.rates", at="2026-04-04")
    page.locator(".run", has_text="2026-04-03").get_by_text("If it was bad").click()
    expect(page.locator("#incident")).to_contain_text(
        "Bad from the run of load_rates that began at 2026-04-03 01:00:00"
    )
    taint = store.ask("taint", "fx.rates", "--run", "00000000-0000-4000-8000-000000000301", "--at", "2026-04-04")
    assert links(page, "Still not clean") == [id_of(it) for it in taint["nodes"]]
    settle(page)
    page.locator("#slider").press("Home")
    expect(page.locator("#summary")).to_contain_text("after the time asked about; give a later “Time”")
    expect(page.locator("#summary")).not_to_contain_text("0 datasets")
    page.get_by_text("Go to now").click()
    expect(page.get_by_label("Still not clean")).to_be_visible()


def test_a_partition_is_found_and_called_bad(store, proxy, page):
    store.run("ingest", ROOT / "examples/lake.jsonl")
    visit(page, proxy, at="2026-05-05")
    page.keyboard.type("/events/dt=2026-05-02\n")
    expect(page.locator("#details h2")).to_contain_text("events [dt=2026-05-02]")
    page.fill("#between", "2026-05-03..")
    page.keyboard.press("Enter")
    expect(page.locator("#incident h2")).to_contain_text("[dt=2026-05-02]")
    printed = store.run("taint", "events/dt=2026-05-02", "--between", "2026-05-03..", "--at", "2026-05-05", "--owners")
    expect(page.locator("#report")).to_contain_text(printed)


@needs_corpus
def test_a_whole_dbt_run_is_called_bad(dbt_shop, proxy, page):
    visit(page, proxy, node="shop.main.stg_orders")
    page.get_by_text("If the whole").first.click()
    run = dbt_shop.ask("runs", "shop.main.stg_orders")["runs"][0]
    taint = dbt_shop.ask("taint", run["parent"])
    assert len(taint["starts"]) > 1
    expect(page.locator("#incident h2 .link")).to_have_count(len(taint["starts"]))


def test_so_is_one_that_is_known_from_its_results_alone(store, tmp_path, proxy, page):
    project = shutil.copytree(ROOT / "examples/cafe", tmp_path / "cafe")
    subprocess.run([ROOT / "target/dbt/bin/dbt", "build"], cwd=project, capture_output=True, check=True)
    store.run("ingest", "--dbt", project, "--namespace", "duckdb://cafe.duckdb")
    visit(page, proxy, node="revenue")
    page.get_by_text("If the whole dbt run").first.click()
    written = {id_of(it) for it in store.ask("runs", "--outputs")["nodes"]}
    expect(page.locator("#incident h2 .link")).to_have_count(len(written))
    assert len(written) > 1


def test_a_window_says_when_each_node_was_there_and_has_the_columns_of_its_end(retail, proxy, page):
    later = event("load", "x", "staging.orders", "2026-05-01T00:00:00Z")
    later["outputs"][0] |= {"namespace": "snowflake://retail", "facets": {"schema": {"fields": [{"name": "of_may"}]}}}
    retail.load([later])
    visit(page, proxy, node="staging.orders", when="during", at="2026-03")
    expect(node(page, "marts.daily_revenue")).to_contain_text("until 2026-03-09")
    columns = [it["name"] for it in retail.ask("show", "staging.orders", "--at", "2026-03-31")["schema"]]
    assert page.locator(".column").all_text_contents() == columns != ["of_may"]
    details = {it["name"]: it["detail"] for it in downloaded(page)}
    for it in retail.ask("downstream", "staging.orders", "--during", "2026-03", "--kind", "dataset")["nodes"]:
        times = [time[:10] for interval in it["intervals"] for time in interval.values()]
        assert re.findall(r"\d{4}-\d\d-\d\d", details[it["name"]]) == times

    visit(page, proxy, node="staging.orders", to="marts.daily_revenue", when="during", at="2026-03")
    expect(page.locator("#summary")).to_contain_text("there was a path from 2026-03-01 00:00:00 until 2026-03-09")
    expect(page.locator("#rows")).to_contain_text("until 2026-03-09")


def test_during_begins_where_history_does(retail, proxy, page):
    retail.run("compact", "--before", "2026-03-01", "--forget-before", "2026-03-01")
    visit(page, proxy, node="staging.orders")
    page.select_option("#when", "during")
    expect(page.locator("#summary")).to_contain_text("During, from 2026-03-01")
    expect(node(page, "marts.daily_revenue")).to_be_visible()


@needs_corpus
def test_a_dbt_column_has_its_own_description_and_its_values_apart(store, proxy, page):
    manifest = max(CORPUS.glob("dbt-manifests/history-fivetran-shopify/*.gz"))
    store.run("ingest", "--dbt", manifest, "--namespace", "warehouse")
    [table] = store.ask("search", "stg_shopify__order", "--limit", "1")["nodes"]
    about = store.ask("show", id_of(table))
    [field] = [it for it in about["schema"] if it["name"] == "order_id"]
    visit(page, proxy, node=f"{id_of(table)}#order_id")
    expect(page.locator("#details > p").first).to_have_text(field["description"])
    assert field["description"] != about["description"]


def test_values_are_apart_from_keys_and_filters(store, proxy, page):
    run = event("join")
    kinds = {"copied": "DIRECT", "joined": "INDIRECT"}
    source = {"namespace": "db", "name": "a", "field": "id"}
    fields = {name: {"inputFields": [source | {"transformations": [{"type": it}]}]} for name, it in kinds.items()}
    run["outputs"][0]["facets"] = {"columnLineage": {"fields": fields}}
    store.load([run])
    visit(page, proxy, node="a#id")
    values = [id_of(it) for it in store.ask("downstream", "a#id", "--direct")["nodes"]]
    assert {it[1:] for it in drawn_edges(page) if it[2]} == {(*values, "lit"), ("dataset:db/b#joined", "indirect")}
    expect(page.locator(".column.indirect")).to_have_text("joined")
    assert [(it["column"], it["status"]) for it in downloaded(page)] == [("copied", ""), ("joined", "indirect")]


def test_columns_are_found_shown_and_unfolded_without_a_schema(store, tmp_path, proxy, page):
    rows = "".join(f"wide,c{n}x,narrow,total\n" for n in range(80))
    (tmp_path / "wide.csv").write_text(f"source,source_column,target,target_column\n{rows}")
    store.run("ingest", tmp_path / "wide.csv")
    visit(page, proxy, node="wide")
    expect(page.get_by_label("Columns").locator("summary")).to_have_count(30)
    page.get_by_text("70 more columns").click()
    assert page.locator(".column").all_text_contents() == store.ask("show", "wide")["other_columns"]
    expect(page.locator(".column")).to_have_count(80)
    page.keyboard.type("/c79x\n")
    expect(page.locator("#details h2")).to_have_text("wide#c79x")


def test_a_comparison_goes_with_a_path_and_with_an_incident(retail, proxy, page):
    visit(page, proxy, node="staging.orders", to="marts.daily_revenue", at="2026-03-04")
    page.click("#pin")
    settle(page)
    page.fill("#at", "2026-03-12")
    page.keyboard.press("Enter")
    expect(page.locator("#summary")).to_contain_text("At 2026-03-12 00:00:00: No path")
    path = retail.ask("path", "staging.orders", "marts.daily_revenue", "--at", "2026-03-04")
    assert drawn_edges(page) == ends(path["edges"], "earlier")

    incident = {"tainted": "staging.orders", "between": "2026-03-02"}
    visit(page, proxy, node="staging.orders", at="2026-03-12", compare="2026-03-04", **incident)
    expect(node(page, "marts.daily_revenue")).to_contain_text("lost")
    expect(node(page, "staging.orders")).to_contain_text("the origin")
    assert {"lost", "incident"} <= {word for it in downloaded(page) for word in (it["status"], it["direction"])}


def test_suspects_are_marked_and_plotted_and_lead_to_an_incident(store, proxy, page):
    store.run("ingest", ROOT / "examples/morning")
    (store.path.parent / "far.csv").write_text("source,target\nmarts.revenue,board\n")
    [table] = store.ask("search", "marts.revenue")["nodes"]
    store.run("ingest", store.path.parent / "far.csv", "--namespace", table["namespace"])
    at = "2026-05-26T09:00"
    why = store.ask("why", "board", "--at", at, "--turns")
    visit(page, proxy, node="board", at=at, depth=1)
    page.click("#why-tab")
    expect(page.locator("#why article .text")).to_have_text([it["text"] for it in why["suspects"]])
    expect(node(page, "raw.orders")).to_contain_class("suspect")
    expect(node(page, "marts.revenue")).to_contain_class("symptom")
    assert (id_of(why["suspects"][0]["dataset"]), id_of(table), "") in drawn_edges(page)
    plot = page.locator("#why .plot.rows").first
    expect(plot.locator("circle")).to_have_count(len(why["suspects"][0]["turns"]))
    expect(plot.locator("circle").last).to_contain_class("odd")
    expect(plot.locator("circle.odd")).to_have_count(1)

    page.get_by_text("See what else it reached").click()
    expect(page.get_by_label("Still not clean")).to_be_visible()
    taint = store.ask("taint", why["next"]["name"], "--run", why["next"]["run"], "--at", at)
    assert links(page, "Still not clean") == [id_of(it) for it in taint["nodes"]]
    for tab in ["details", "list", "why", "incident"]:
        assert not re.search(r"\s--[a-z]|`\w+`", page.locator(f"#{tab}").text_content())


def test_the_latest_changes_are_in_order_of_time(retail, proxy, page):
    visit(page, proxy)
    times = page.get_by_label("Latest changes").locator(".row small").all_inner_texts()
    changes = json.dumps(retail.ask("wait", "--after", "0")["changes"])
    assert times == sorted(times, reverse=True)
    assert times[0] == max(re.findall(r"\d{4}-\d\d-\d\dT[\d:]+", changes)).replace("T", " ")
