"""The explorer's controls, by mouse, by keyboard and on a phone, behind a slow proxy."""

import pytest
from browsing import needs_corpus, node, settle, visit
from conftest import event
from playwright.sync_api import expect


@pytest.mark.parametrize("key", [None, "Enter"])
def test_a_search_closes_when_a_result_is_chosen(retail, proxy, page, key):
    visit(page, proxy)
    page.fill("#search", "staging.orders")
    page.keyboard.press(key) if key else page.locator("#matches li").first.click()
    expect(page.locator("#details h2")).to_have_text("staging.orders")
    settle(page)
    expect(page.locator("#matches")).to_be_hidden()
    expect(page.locator("#graph")).to_be_focused()


def test_another_token_is_asked_for_and_a_failed_panel_recovers(retail, serve, proxy, page):
    proxy.failing = {"runs"}
    visit(page, proxy, node="staging.orders")
    expect(page.get_by_label("Latest runs")).to_contain_text("Not shown")
    proxy.failing = {"runs", "log"}
    expect(page.get_by_text("The server is not answering")).to_be_visible()
    proxy.failing = set()
    expect(page.locator(".run").first).to_be_visible()

    proxy.behind = serve("--token", "another")
    page.fill("#token", "another")
    page.keyboard.press("Enter")
    expect(node(page, "staging.orders")).to_be_visible()


def test_a_filter_is_of_names_and_in_the_link_and_stays_with_its_node(retail, proxy, page):
    visit(page, proxy, node="staging.orders", tab="list")
    page.fill("#filter", "dataset")
    expect(page.locator("#rows .link")).to_have_count(0)
    page.fill("#filter", "churn")
    page.reload()
    expect(page.locator("#filter")).to_have_value("churn")
    page.locator("#rows .link", has_text="marts.churn_scores").click()
    expect(page.locator("#rows")).to_contain_text("marts.winback_audience")
    expect(page.locator("#filter")).to_have_value("")


@pytest.mark.parametrize("other", ["#compare", "#to", "#between"])
def test_text_stays_while_a_time_is_on_its_way(retail, proxy, page, other):
    visit(page, proxy, node="staging.orders")
    page.fill("#at", "2026-03-05")
    page.click(other)
    page.keyboard.type("2026-03-01 and so on", delay=80)
    expect(page.locator("#summary")).to_contain_text("At 2026-03-05")
    settle(page)
    expect(page.locator(other)).to_have_value("2026-03-01 and so on")
    expect(page.locator(other)).to_be_focused()


def test_a_mistake_is_blamed_on_its_field_and_can_be_left(retail, proxy, page):
    visit(page, proxy, node="staging.orders", compare="yesterdy")
    expect(page.get_by_role("alert")).to_contain_text('“Compare with”: "yesterdy"')
    visit(page, proxy, node="no.such.table")
    page.get_by_text("Reset the view").click()
    expect(page.get_by_label("Where to start")).to_be_visible()


def test_a_small_phone_has_rows_and_all_its_controls(retail, proxy, page):
    page.set_viewport_size({"width": 360, "height": 640})
    visit(page, proxy, node="staging.orders")
    expect(node(page, "staging.orders")).to_be_in_viewport(ratio=1)
    page.click("#list-tab")
    expect(page.locator("#rows .row").nth(2)).to_be_in_viewport(ratio=1)
    page.click("#options")
    for control in page.locator("header, footer, nav").locator("input, select, button").filter(visible=True).all():
        expect(control).to_be_in_viewport(ratio=0.99)
    for control in ["#direction", "#depth", "#jobs", "#to", "#compare", "#pin", "#theme"]:
        expect(page.locator(control)).to_be_visible()


@needs_corpus
def test_the_list_and_the_nodes_are_a_few_keys_away(dbt_shop, proxy, page):
    visit(page, proxy)
    page.keyboard.type("/shop.main.fct_orders\n")
    expect(page.locator("#graph")).to_be_focused()
    page.keyboard.press("Enter")
    expect(node(page, "shop.main.fct_orders")).to_be_focused()
    page.keyboard.press("ArrowDown")
    expect(page.locator(".column").first).to_be_focused()
    for key in ["Tab", "Tab", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#rows")).to_be_visible()


def test_no_two_tables_look_the_same(store, proxy, page):
    names = [f"warehouse.{it}_{'very_long_' * 8}daily" for it in ["gross", "net"]]
    events = [event(f"job{n}", "a", name) for n, name in enumerate([*names, "s.twin", "s.twin"])]
    events[-1]["outputs"][0]["namespace"] = "other"
    store.load(events)
    visit(page, proxy, node="a", direction="downstream", tab="list")
    for texts in [page.locator(".node").all_text_contents(), page.locator("#rows .link").all_inner_texts()]:
        assert len(set(texts)) == len(texts) >= 4
    overflowing = """all => all.filter(it =>
        [...it.querySelectorAll('text')].some(text => text.getBBox().width > it.querySelector('rect').getBBox().width)
    ).length"""
    assert page.locator(".node").evaluate_all(overflowing) == 0


def test_a_small_graph_opens_whole(retail, proxy, page):
    for name in ["staging.orders", "marts.customer_orders", "marts.winback_audience"]:
        visit(page, proxy, node=name)
        frame = page.locator("#graph").bounding_box()
        for box in (it.bounding_box() for it in page.locator(".node").all()):
            assert frame["x"] <= box["x"] <= frame["x"] + frame["width"] - box["width"]
            assert frame["y"] <= box["y"] <= frame["y"] + frame["height"] - box["height"]


def test_a_long_error_does_not_bury_the_runs(store, proxy, page):
    failed = event("job", at="2026-01-02T00:00:00Z") | {"eventType": "FAIL"}
    failed["run"]["facets"] = {"errorMessage": {"message": "Out of memory\n" + "  at a.long.Trace\n" * 300}}
    store.load([event("job"), failed])
    visit(page, proxy, node="job")
    expect(page.locator(".run").last).to_be_in_viewport()
    page.get_by_text("Out of memory…").click()
    expect(page.locator(".run pre")).to_contain_text("a.long.Trace")
