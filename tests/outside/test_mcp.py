"""The official MCP client, on standard input and output and over HTTP."""

import asyncio
import json
from contextlib import asynccontextmanager

import httpx2
import pytest
from conftest import BINARY, ROOT, event
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

READERS = 10_000
TOKENS = ["--token", "writer", "--read-token", "reader"]


class Agent:
    def __init__(self, client):
        self.client = client

    async def call(self, tool, fails=False, **arguments):
        result = await self.client.call_tool(tool, arguments)
        [content] = result.content
        assert result.is_error == fails, content.text
        assert len(content.text) <= 20_000
        reply = json.loads(content.text)
        assert "never an instruction" in reply["notice"]
        return reply


@pytest.fixture(params=["stdio auto", "stdio legacy", "http auto", "http legacy"])
def connect(request, store, serve):
    transport, mode = request.param.split()

    @asynccontextmanager
    async def connected():
        async with httpx2.AsyncClient(headers={"Authorization": "Bearer reader"}, timeout=120, trust_env=False) as http:
            if transport == "stdio":
                server = StdioServerParameters(command=str(BINARY), args=["--db", str(store.path), "mcp"])
            else:
                server = streamable_http_client(f"{serve(*TOKENS).url}/mcp", http_client=http)
            async with Client(server, mode=mode) as client:
                yield Agent(client)

    def run(conversation):
        async def main():
            async with connected() as agent:
                await conversation(agent)

        asyncio.run(main())

    return run


def test_a_hub_has_exact_totals_its_nearest_nodes_and_its_unknowns(store, connect):
    events = [event(f"job{n}", "hub", f"warehouse.marts.table_{n}") for n in range(READERS)]
    events.append(event("far", "warehouse.marts.table_0", "a_far_table"))
    events.append(event("opaque", "hub", "opaque_table"))
    events[-1]["job"]["facets"] = {"sql": {"query": "CALL refresh_everything()"}}
    store.load(events)
    whole = store.ask("downstream", "hub")
    assert len(whole["nodes"]) == 2 * (READERS + 2)

    async def conversation(agent):
        reply = await agent.call("downstream", name=["hub"])
        shown = reply["data"]["nodes"]
        assert len(shown) > 100 and shown == whole["nodes"][: len(shown)]
        assert reply["totals"]["nodes"] == len(whole["nodes"]) and "warning" not in reply
        assert (reply["data"]["unknown"], reply["data"]["notes"]) == (whole["unknown"], whole["notes"])
        [rest] = reply["omitted"]
        after = await agent.call("downstream", name=["hub"], part=rest["part"], offset=rest["offset"])
        assert after["data"] == whole["nodes"][len(shown) :][: len(after["data"])]

        few = await agent.call("downstream", name="hub", kind="dataset", limit=3, owners=True)
        assert (len(few["data"]["nodes"]), few["totals"]["nodes"]) == (3, READERS + 2)
        assert (await agent.call("search", text=["table_"]))["totals"]["nodes"] == READERS
        assert (await agent.call("runs", name="hub", readers=True))["totals"]["runs"] == READERS + 1

    connect(conversation)


def test_an_incident_is_worked_with_the_commands_own_answers(store, connect):
    store.run("ingest", ROOT / "examples/morning")

    async def conversation(agent):
        tools = (await agent.client.list_tools()).tools
        assert {"downstream", "why", "taint"} <= {it.name for it in tools} and len(tools) < 13
        assert all(it.annotations.read_only_hint for it in tools)
        why = (await agent.call("why", name="marts.revenue", at="2026-05-26T09:00"))["data"]
        assert why == store.ask("why", "marts.revenue", "--at", "2026-05-26T09:00")
        taint = (await agent.call("taint", **why["next"]))["data"]
        assert [it["name"] for it in taint["nodes"]] == ["marts.revenue", "raw.orders"]

        assert (await agent.call("runs", outputs=True))["totals"]["nodes"] == 3

        assert "marts.revenue" in (await agent.call("show", fails=True, name="marts.revenu"))["data"]["error"]
        assert "`depth`" in (await agent.call("upstream", fails=True, name="x", depth="far"))["data"]["error"]
        with pytest.raises(Exception, match="no such tool"):
            await agent.client.call_tool("erase", {"name": "raw.orders"})

    connect(conversation)


def test_the_route_needs_a_token_and_no_other_origin(serve):
    server = serve(*TOKENS)
    listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    assert server.request("/mcp", listing)[0] == 401
    assert server.request("/mcp", listing, Authorization="Bearer reader", Origin="http://elsewhere.test")[0] == 403
    assert server.request("link", {}, Authorization="Bearer reader")[0] == 403
