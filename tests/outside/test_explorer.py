"""The explorer, behind a slow proxy, held against the command line's JSON."""

import gzip
import json
import os
import re

import pytest
from browsing import CORPUS, downloaded, drawn_edges, id_of, needs_corpus, node, settle, visit
from conftest import event
from playwright.sync_api import expect


@pytest.fixture
def hub(store, tmp_path):
    """From January a table has 700 readers. In February one reads another table for a day, and one for good."""
    events = [event(f"job{n}", "s.hub", f"schema{n % 7}.t{n}") for n in range(700)]
    events += [event(job, "s.other", f"schema{job[3]}.t{job[3]}", "2026-02-01T00:00:00Z") for job in ("job1", "job2")]
    events += [event("job1", "s.hub", "schema1.t1", "2026-02-02T00:00:00Z")]
    events += [
        event("brief", source, "s.brief", f"2026-02-0{day}T00:00:00Z") for day, source in [(3, "s.hub"), (4, "s.other")]
    ]
    (tmp_path / "hub.jsonl").write_text("\n".join(map(json.dumps, events)))
    store.run("ingest", tmp_path / "hub.jsonl")
    return store


def assert_reach(page, proxy, store, name, when="at", at=""):
    visit(page, proxy, node=name, when=when, at=at)
    flags = [name, "--depth", "3", "--kind", "dataset", "--edges", *([f"--{when}", at] if at else [])]
    answers = [store.ask(way, *flags) for way in ("upstream", "downstream")]
    expected = [(it["direction"], id_of(node), str(node["depth"])) for it in answers for node in it["nodes"]]
    assert expected
    datasets = [it for it in downloaded(page) if it["kind"] == "dataset" and not it["status"]]
    assert [(it["direction"], id_of(it), it["depth"]) for it in datasets] == expected
    edges = {(id_of(edge["source"]), id_of(edge["target"]), "") for it in answers for edge in it["edges"]}
    drawn = {it for it in drawn_edges(page) if not any(end.startswith("job:") for end in it)}
    assert drawn <= edges if page.locator(".fold").count() else drawn == edges


def assert_diff(page, proxy, store, name, earlier, later):
    visit(page, proxy, node=name, direction="downstream", compare=earlier, at=later)
    diff, rows = store.ask("diff", name, "--from", earlier, "--to", later), downloaded(page)
    assert diff["edges"]
    listed = [(id_of(it), it["status"]) for it in rows if it["kind"] != "edge" and it["status"] != "altered"]
    assert listed == [(id_of(it), it["net"]) for it in diff["nodes"]]
    edges = {(id_of(it["source"]), id_of(it["target"]), it["net"]) for it in diff["edges"]}
    assert {it for it in drawn_edges(page) if it[2]} == edges
    assert sum(it["kind"] == "edge" for it in rows) == len(edges)


def assert_taint(page, proxy, store, name, between, at):
    visit(page, proxy, node=name, tainted=name, between=between, at=at)
    flags = ["taint", name, "--between", between, "--at", at, "--owners"]
    taint = store.ask(*flags)
    assert taint["nodes"]
    more = page.locator("#incident button:text-matches('^[0-9,]+ more$')")
    while more.count():
        more.first.click()

    def links(title):
        return page.get_by_label(title).locator(".link").evaluate_all("all => all.map(it => it.title)")

    assert links("Still not clean") == [id_of(it) for it in taint["nodes"]]
    assert page.get_by_label("Still not clean").locator(".chip").all_inner_texts() == [
        it["status"] for it in taint["nodes"]
    ]
    assert links("Run again") == [id_of(job) for step in taint["rerun"] for job in step]
    assert links("Whom to tell") == [id_of(node) for it in taint["owners"] for node in it["nodes"]]
    assert page.get_by_label("Doubts").locator(".note").count() == len(taint["notes"])
    assert page.locator("#report").text_content().startswith(store.run(*flags))
    listed = [(id_of(it), it["status"]) for it in downloaded(page) if it["status"] in ("bad", "maybe")]
    assert listed == [(id_of(it), it["status"]) for it in taint["nodes"]]


@needs_corpus
def test_real_dbt_history_is_the_command_lines(dbt_shop, proxy, page):
    for name in ["shop.raw.orders", "shop.main.stg_orders"]:
        assert_reach(page, proxy, dbt_shop, name)
    assert_diff(page, proxy, dbt_shop, "shop.raw.orders", "2026-12-25T15:37:30", "2026-12-25T15:39")
    assert_diff(
        page, proxy, dbt_shop, "shop.raw.order_items", "2026-12-25T15:36:19.757283", "2026-12-25T15:36:51.143076"
    )
    expect(page.locator("#summary")).to_contain_text("7 datasets")
    visit(page, proxy, node="shop.main.fct_orders#total")
    expect(page.get_by_label("Made")).to_contain_text("select")
    assert_taint(page, proxy, dbt_shop, "shop.raw.orders", "2026-12-25..", "2026-12-26")


def test_a_hub_is_the_command_lines(hub, proxy, page):
    assert_reach(page, proxy, hub, "s.hub")
    expect(page.locator("#marks i").first).to_be_visible()
    page.select_option("#group", "schema")
    expect(page.locator("#rows summary")).to_have_count(7)
    page.fill("#filter", "t699")
    expect(page.locator("#rows .link")).to_have_text(["schema6.t699"])
    page.click("#fit")
    page.locator(".fold").click()
    expect(page.locator(".node")).to_have_count(37)

    assert_diff(page, proxy, hub, "s.hub", "2026-01-15", "2026-03-01")
    expect(page.locator("#rows .row", has_text="transient").first).to_contain_text("came 2026-02-03 00:00:00 by brief")
    assert_taint(page, proxy, hub, "s.hub", "2025-12-31..", "2026-03-01")


def test_windows_and_an_incident_are_the_command_lines(retail, proxy, page):
    for when in ["during", "flow"]:
        assert_reach(page, proxy, retail, "staging.orders", when, "2026-03-01..2026-03-12")
    assert_taint(page, proxy, retail, "staging.orders", "2026-03-02", "2026-03-03")


@needs_corpus
def test_search_opens_the_live_model_and_marks_a_copy_that_left(store, proxy, page):
    manifests = sorted(CORPUS.glob("dbt-manifests/history-fivetran-shopify/*.gz"))
    store.run("ingest", "--dbt", manifests[0], manifests[-1], "--namespace", "warehouse", "--source", "project")
    nodes = json.loads(gzip.decompress(manifests[-1].read_bytes()))["nodes"].values()
    (live,) = (it for it in nodes if it["name"] == "shopify__customers")
    visit(page, proxy)
    page.keyboard.type("/shopify__customers")
    expect(page.locator("#matches li", has_text="gone").first).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.locator("#details h2")).to_contain_text(f"{live['schema']}.shopify__customers")


def test_search_then_the_slider_changes_the_graph(retail, proxy, page):
    visit(page, proxy)
    expect(page.get_by_label("Latest failed runs")).to_contain_text("load_payments")
    page.keyboard.type("/staging.ord\n")
    expect(node(page, "marts.customer_orders")).to_be_visible()
    expect(node(page, "marts.daily_revenue")).to_have_count(0)
    settle(page)

    page.click("#pin")
    expect(page.locator("#compare")).not_to_have_value("")
    settle(page)
    page.locator("#slider").press("ArrowLeft")
    expect(page.locator("#at")).to_have_value("2026-03-09T03:01:31Z")
    settle(page)
    page.locator("#slider").press("ArrowLeft")
    expect(node(page, "marts.daily_revenue")).to_contain_class("lost")
    page.get_by_role("button", name="Clear").click()
    page.reload()
    expect(node(page, "marts.daily_revenue")).to_have_text(re.compile("martsdaily_revenue$"))
    settle(page)
    page.locator("#slider").press("Home")
    expect(page.locator("#summary")).to_contain_text("Downstream: none is reported")
    settle(page)
    page.locator("#slider").press("End")
    expect(page.locator("#at")).to_have_value("")


def test_a_typed_time_is_pinned_and_back_keeps_times(retail, proxy, page):
    visit(page, proxy, node="staging.orders", at="2026-03-01")
    page.fill("#at", "2026-03-10")
    page.click("#pin")
    expect(page.locator("#compare")).to_have_value("2026-03-10T00:00:00Z")
    for at in ["2026-03-10", "2026-03-01"]:
        page.evaluate("history.back()")
        expect(page.locator("#summary")).to_contain_text(f"At {at}")


def test_a_column_is_lit_and_one_with_no_lineage_has_its_possible_users(retail, proxy, page):
    visit(page, proxy, node="staging.customers")
    page.locator(".column", has_text="email").click()
    answers = [
        retail.ask(way, "staging.customers#email", "--depth", "3", "--edges") for way in ("upstream", "downstream")
    ]
    expect(page.locator("#details h2")).to_have_text("staging.customers#email")
    lit = {(id_of(edge["source"]), id_of(edge["target"]), "lit") for it in answers for edge in it["edges"]}
    assert {it for it in drawn_edges(page) if it[2] == "lit"} == lit

    visit(page, proxy, node="staging.customers#country", compare="2026-03-01")
    expect(page.locator("#summary")).to_contain_text("The times are not compared")

    visit(page, proxy, node="staging.customers")
    page.locator("summary", has_text="country").click()
    page.get_by_text("Draw this column").click()
    expect(node(page, "marts.legacy_funnel")).to_contain_class("unknown")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_column_that_feeds_many_has_their_count(store, tmp_path, proxy, page):
    rows = "".join(f"a,id,t{n},id\n" for n in range(2000))
    (tmp_path / "wide.csv").write_text(f"source,source_column,target,target_column\n{rows}")
    store.run("ingest", tmp_path / "wide.csv")
    visit(page, proxy, node="a#id")
    expect(page.locator("#summary")).to_contain_text("Downstream: 2,000 columns")


def test_no_edge_runs_behind_a_node(retail, proxy, page):
    behind = """() => [...document.querySelectorAll('.edge')].filter(edge => {
        const boxes = [...document.querySelectorAll('.node rect')].map(it => it.getBoundingClientRect());
        return Array.from({length: 90}, (_, at) => edge.getPointAtLength(edge.getTotalLength() * (at + 5) / 100))
            .map(point => point.matrixTransform(edge.getScreenCTM()))
            .some(({x, y}) => boxes.some(it => x > it.left + 2 && x < it.right - 2 && y > it.top && y < it.bottom));
    }).length"""
    for jobs in ["", "1"]:
        visit(page, proxy, node="staging.customers", jobs=jobs)
        assert drawn_edges(page)
        assert page.evaluate(behind) == 0


def test_a_run_shows_its_rows_for_this_table_and_opens_an_incident(proxy, page):
    run = event("job")
    run["outputs"] = [
        {"namespace": "db", "name": name, "outputFacets": {"outputStatistics": {"rowCount": rows}}}
        for name, rows in [("lake/big.csv", 1_000_000), ("small.csv", 7)]
    ]
    proxy.behind.request("lineage/batch", [run, event("reader", "small.csv", "report", "2026-01-02T00:00:00Z")])
    visit(page, proxy, node="small.csv")
    expect(page.locator(".run")).to_contain_text("job · 7 rows")
    expect(node(page, "small.csv").locator("text").last).to_have_text("small.csv")
    page.get_by_text("If it was bad").click()
    expect(page.get_by_label("Still not clean")).to_contain_text("report")


def test_a_path_either_way(retail, proxy, page):
    visit(page, proxy, node="marts.churn_scores", to="staging.refunds")
    expect(page.locator("#summary")).to_contain_text("No path joins")
    visit(page, proxy, node="marts.churn_scores")
    node(page, "staging.orders").locator("text").first.click()
    page.get_by_text("Path to this").click()
    expect(page.locator("#summary")).to_contain_text("2 hops from staging.orders")
    edges = retail.ask("path", "staging.orders", "marts.churn_scores")["edges"]
    assert drawn_edges(page) == {(id_of(it["source"]), id_of(it["target"]), "lit") for it in edges}


def test_failed_and_hung_requests_are_shown_and_never_as_answers(retail, proxy, page):
    view = {"node": "staging.orders", "tainted": "staging.orders", "between": "2026-03-02", "compare": "2026-03-01"}
    proxy.failing = {"diff"}
    visit(page, proxy, **view)
    expect(page.get_by_text("The server did not answer")).to_be_visible()
    expect(page.locator("#graph")).to_be_hidden()

    proxy.failing = {"taint", "runs"}
    page.get_by_text("Try again").click()
    expect(page.locator("#incident")).to_contain_text("No incident is shown")
    expect(page.locator("#details")).to_contain_text("Not shown")
    expect(page.locator(".node.bad, .node.clean")).to_have_count(0)

    proxy.failing, proxy.held = set(), {"upstream"}
    page.fill("#at", "2026-03-05")
    page.keyboard.press("Enter")
    expect(page.locator("#waiting")).to_be_visible()
    proxy.held = set()
    settle(page)
    page.fill("#at", "yesterdy")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text('“Time”: "yesterdy"')
    page.get_by_text("Reset the view").click()
    expect(node(page, "staging.orders")).to_be_visible()


def test_details_never_stay_on_the_node_before_and_go_on_to_older_runs(proxy, page):
    proxy.behind.request("lineage/batch", [event("job", at=f"2026-01-{day}T00:00:00Z") for day in range(10, 30)])
    visit(page, proxy, node="b", when="odd", direction="stats")
    page.get_by_text("Older runs").click()
    expect(page.locator(".run")).to_have_count(20)
    proxy.held = {"show"}
    node(page, "a").click()
    expect(page.locator("#details")).to_have_text("Asking…")


def test_opening_a_fold_keeps_all_that_was_drawn(store, tmp_path, proxy, page):
    edges = [f"root,n0_{n}" for n in range(40)]
    edges += [f"n{layer}_{(n + by) % 40},n{layer + 1}_{n}" for layer in range(3) for n in range(40) for by in range(12)]
    (tmp_path / "dense.csv").write_text("\n".join(["source,target", *edges]))
    store.run("ingest", tmp_path / "dense.csv")
    visit(page, proxy, node="root", depth=9)
    before = drawn_edges(page)
    page.locator(".fold").first.press("Enter")
    assert before < drawn_edges(page)


def test_new_data_is_noticed_and_names_stay_text(proxy, page):
    name = "=<img src=x>"
    visit(page, proxy)
    expect(page.locator("#page")).to_contain_text(f"OPENLINEAGE_URL={proxy.url[:-1]}")
    tested = event("first", "a", name)
    tested["inputs"][0]["facets"] = {
        "dataQualityAssertions": {"assertions": [{"assertion": "unique", "success": False}]}
    }
    proxy.behind.request("lineage", tested)
    expect(page.get_by_label("Failing tests")).to_contain_text("unique")
    page.get_by_label("Where to start").locator(".link").first.click()
    expect(page.locator(".node")).to_have_count(2)
    settle(page)
    proxy.behind.request("lineage", event("second", "a", "later"))
    page.get_by_text("New data has arrived").click()
    expect(node(page, "later")).to_be_visible()
    assert {it["name"] for it in downloaded(page)} == {f"'{name}", "later"}
    expect(page.locator("img")).to_have_count(0)


@pytest.mark.skipif("LINEAGEDB_FIREFOX" in os.environ, reason="only Chromium can be given touches")
def test_a_phone_scrolls_taps_and_pinches(hub, proxy, browser):
    page = browser.new_page(viewport={"width": 390, "height": 700}, has_touch=True, is_mobile=True)
    session = page.context.new_cdp_session(page)

    def touch(*moves):
        for kind, points in zip(
            ["touchStart", *["touchMove"] * (len(moves) - 1), "touchEnd"], [*moves, []], strict=True
        ):
            session.send(
                "Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y} for x, y in points]}
            )

    visit(page, proxy, node="s.brief")
    page.fill("#search", "schema1.t")
    expect(page.locator("#matches li").nth(40)).to_contain_text("There are more")
    touch(*([(200, y)] for y in range(400, 150, -25)))
    page.wait_for_function("() => document.getElementById('matches').scrollTop > 100")
    expect(page.locator("#details h2")).to_have_text("s.brief")
    page.fill("#search", "s.hub")
    page.locator("#matches li", has_text="s.hub").tap()
    expect(page.locator("#details h2")).to_have_text("s.hub")
    assert "direction" not in page.url and "jobs" not in page.url
    settle(page)

    before, y = node(page, "s.hub").bounding_box(), page.locator("#graph").bounding_box()["y"] + 60
    assert before["height"] > 20
    touch(*([(200 - apart, y), (200 + apart, y)] for apart in range(20, 70, 10)))
    assert node(page, "s.hub").bounding_box()["width"] > 2 * before["width"]
    page.click("#list-tab")
    with page.expect_download() as download:
        page.click("#download")
    assert download.value.suggested_filename == "lineage.csv"
    page.close()


def test_token_empty_and_error_states(serve, page):
    server = serve("--token", "secret")
    page.goto(server.url)
    page.fill("#token", "secret")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No lineage yet")).to_be_visible()
    page.goto(f"{server.url}/?node=nothing")
    expect(page.get_by_role("alert")).to_contain_text("nothing")


def test_two_nodes_with_one_text_are_two_boxes_that_each_open(store, proxy, page):
    run = event("copy", "a/b/c", "b/c")
    run["inputs"][0]["namespace"], run["outputs"][0]["namespace"] = "n", "n/a"
    store.load([run])
    visit(page, proxy, node="n/a/b/c")
    page.get_by_role("button", name="a/b/c").click()
    expect(page.locator(".node")).to_have_count(2)
    assert drawn_edges(page) == {("dataset:n/a/b/c", 'dataset:["n/a","b/c"]', "")}
    page.locator(".node:not(.start)").click()
    expect(page.locator("#details h2")).to_have_text("b/c")
    page.get_by_text("Centre on this").click()
    settle(page)
    page.locator(".node:not(.start)").click()
    expect(page.locator("#details h2")).to_have_text("a/b/c")
