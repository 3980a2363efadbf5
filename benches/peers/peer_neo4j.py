"""A server that the user runs, and that speaks Bolt and Neo4j 5.23's Cypher. It has been tried against ArcadeDB.

It adds nodes with the label LineagedbRace to the default database, and removes them at the end. It loads
through the driver, which is slower than neo4j-admin.
"""

import csv
import os
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import neo4j
from peer_sqlite import seconds
from search import meet, spread, tree
from workload import FOREVER, Ask, Batch, Case, Commit, Peer, Question

NODE = "LineagedbRace"
HOLDS = "e.since <= $at AND e.until > $at"
ADD_EDGES = f"""
    UNWIND $rows AS row MATCH (a:{NODE} {{name: row[0]}}) MATCH (b:{NODE} {{name: row[1]}})
    CREATE (a)-[:FEEDS {{since: row[2], until: row[3]}}]->(b)"""
BATCH = 20_000


def edge(down: bool) -> str:
    return f"-[e:FEEDS WHERE {HOLDS}]->" if down else f"<-[e:FEEDS WHERE {HOLDS}]-"


class Neo4j(Peer):
    def __init__(self, folder: Path) -> None:
        password = os.environ.get("NEO4J_PASSWORD")
        auth = (os.environ.get("NEO4J_USERNAME", "neo4j"), password) if password else None
        self.driver = neo4j.GraphDatabase.driver(os.environ["NEO4J_URI"], auth=auth)
        self.version = self.driver.get_server_info().agent.removeprefix("Neo4j/")
        self.session = self.driver.session()
        self.clear()

    def run(self, cypher: Any, **values: Any) -> list[Any]:
        return self.session.run(cypher, values).value()

    def clear(self) -> None:
        self.run(f"MATCH (n:{NODE}) CALL (n) {{ DETACH DELETE n }} IN TRANSACTIONS")
        self.run("DROP CONSTRAINT lineagedb_race IF EXISTS")

    def close(self) -> None:
        self.clear()
        self.driver.close()

    def load(self, edges: Path) -> None:
        with edges.open(newline="") as file:
            lines = islice(csv.reader(file), 1, None)
            rows = [[a, b, seconds(since), seconds(until)] for a, _, _, b, _, _, since, until in lines]
        names = sorted({name for row in rows for name in map(str, row[:2])})
        self.run(f"CREATE CONSTRAINT lineagedb_race FOR (n:{NODE}) REQUIRE n.name IS UNIQUE")
        for at in range(0, len(names), BATCH):
            self.run(f"UNWIND $names AS name CREATE (:{NODE} {{name: name}})", names=names[at : at + BATCH])
        for at in range(0, len(rows), BATCH):
            self.run(ADD_EDGES, rows=rows[at : at + BATCH])

    def edges(self, at: int, level: list[str], down: bool) -> list[tuple[str, str]]:
        cypher = f"UNWIND $level AS name MATCH (:{NODE} {{name: name}}){edge(down)}(b) RETURN collect([name, b.name])"
        return [(node, peer) for node, peer in self.run(cypher, level=level, at=at)[0]]

    def patterns(self, statements: dict[str, str]) -> dict[str, Ask]:
        """Those that this server can run."""

        def ask(cypher: str, it: Question) -> list[str]:
            return list(self.run(cypher, start=it.start, goal=it.goal, at=it.at)[0])

        forms: dict[str, Ask] = {}
        for form, cypher in statements.items():
            with suppress(neo4j.exceptions.CypherSyntaxError):
                self.run(f"EXPLAIN {cypher}", start="", goal="", at=0)
                forms[form] = partial(ask, cypher)
        return forms

    def reach(self, case: Case) -> dict[str, Ask]:
        path = f"(a:{NODE} {{name: $start}}){edge(case.down)}{{1,{case.steps or ''}}}(b) WHERE b <> a"

        def by_levels(it: Question) -> list[str]:
            def expand(level: set[str]) -> list[str]:
                return [peer for _, peer in self.edges(it.at, list(level), case.down)]

            return list(spread(it.start, case.steps, expand))

        statements = {"shortest": f"MATCH ANY SHORTEST {path} RETURN collect(b.name)"}
        # With no limit, a server that does not prune would walk every path.
        if case.steps:
            hops = f"-[es:FEEDS*1..{case.steps}]-"
            statements["distinct"] = f"""
                MATCH (a:{NODE} {{name: $start}}){f"{hops}>" if case.down else f"<{hops}"}(b)
                WHERE b <> a AND all(e IN es WHERE {HOLDS}) WITH DISTINCT b RETURN collect(b.name)"""
        return {"by levels": by_levels} | self.patterns(statements)

    def paths(self) -> dict[str, Ask]:
        start, goal = f"(a:{NODE} {{name: $start}})", f"(b:{NODE} {{name: $goal}})"
        names = "RETURN [n IN nodes(p) | n.name]"
        statements = {"pattern": f"MATCH p = ANY SHORTEST {start}{edge(True)}+{goal} {names}"}
        both_ends: dict[str, Ask] = {"from both ends": lambda it: meet(it.start, it.goal, partial(self.edges, it.at))}
        return both_ends | self.patterns(statements)

    def trees(self, case: Case) -> dict[str, Ask]:
        return {"by levels": lambda it: tree(it.start, case, partial(self.edges, it.at))}

    def writer(self) -> Commit:
        def commit(batch: Batch) -> None:
            cypher: Any = ADD_EDGES
            self.driver.execute_query(cypher, rows=[[*read, batch.since, FOREVER] for read in batch.reads])

        return commit
