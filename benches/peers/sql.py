"""The SQL that SQLite and DuckDB share.

Both have `node (id, name)`, and each edge in `downstream` and in `upstream`, sorted by
`(node, until, since, peer)`. In a query, `$1` is the start's name and `$2` the time.
"""

from workload import Case

HOLDS = "e.until > $2 AND e.since <= $2"
START = "SELECT id FROM node WHERE name = $1"


def side(down: bool) -> str:
    return "downstream" if down else "upstream"


def closure(down: bool) -> str:
    """Defines `found (id)` as all that the start reaches."""
    step = f"SELECT e.peer FROM found JOIN {side(down)} e ON e.node = found.id WHERE {HOLDS}"
    return f"WITH RECURSIVE found (id) AS ({START} UNION {step})"


def counted(down: bool, steps: int) -> str:
    """Defines `found (id, steps)` by a recursion that stops after `steps`."""
    step = f"SELECT e.peer, steps + 1 FROM found JOIN {side(down)} e ON e.node = found.id WHERE {HOLDS}"
    return (
        f"WITH RECURSIVE found (id, steps) AS (SELECT id, 0 FROM node WHERE name = $1 UNION {step} AND steps < {steps})"
    )


def unrolled(down: bool, steps: int) -> str:
    """Defines `found (id)` with a subquery for each step. CROSS JOIN fixes SQLite's join order."""
    parts = [f"step0 (id) AS ({START})"]
    for n in range(steps):
        edges = f"step{n} s CROSS JOIN {side(down)} e WHERE e.node = s.id AND {HOLDS}"
        parts.append(f"step{n + 1} (id) AS (SELECT DISTINCT e.peer FROM {edges})")
    levels = " UNION ".join(f"SELECT id FROM step{n + 1}" for n in range(steps))
    return f"WITH {', '.join(parts)}, found (id) AS ({levels})"


def hop(case: Case, source: str) -> str:
    """Joins the edges of one hop to the `id` of a `source`. The last is `e1`."""
    joins, before = [], f"{source}.id"
    for n in range(case.edges_in_a_hop, 0, -1):
        holds = HOLDS.replace("e.", f"e{n}.")
        joins.append(f"JOIN {side(case.down)} e{n} ON e{n}.node = {before} AND {holds}")
        before = f"e{n}.peer"
    return " ".join(joins)


def tree(case: Case) -> str:
    """The rows of `Peer.trees`."""
    page = f"LIMIT {case.page[1] - case.page[0]} OFFSET {case.page[0]}" if case.page else ""
    return f"""
        WITH RECURSIVE walk (id, depth, parent) AS (
            SELECT id, 0, id FROM node WHERE name = $1
            UNION SELECT e1.peer, depth + 1, walk.id FROM walk {hop(case, "walk")} WHERE depth < {case.hops})
        SELECT name, depth, parent FROM (
            SELECT n.name, depth, p.name AS parent, row_number() OVER (PARTITION BY walk.id ORDER BY depth, p.name) AS rank
            FROM walk JOIN node n ON n.id = walk.id JOIN node p ON p.id = walk.parent)
        WHERE rank = 1 AND depth > 0 ORDER BY depth, name {page}"""
