"""Searches that the client drives, for the cases in which they beat a peer's own."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from workload import Case

Key = TypeVar("Key")


def spread(start: Key, steps: int | None, expand: Callable[[set[Key]], Iterable[Key]]) -> set[Key]:
    """Everything within `steps` of `start`, but not `start`. `expand` takes one step from a level."""
    found, level, taken = {start}, {start}, 0
    while level and taken != steps:
        level = set(expand(level)).difference(found)
        found.update(level)
        taken += 1
    found.remove(start)
    return found


def meet(start: Key, goal: Key, edges: Callable[[list[Key], bool], Iterable[tuple[Key, Key]]]) -> list[Key]:
    """A shortest path, found from both ends by always extending the one with the smaller level.

    `edges(level, down)` pairs each node of the level with each of its neighbours in that direction.
    """
    parents = {True: {start: start}, False: {goal: goal}}
    levels = {True: [start], False: [goal]}

    def back(node: Key, down: bool) -> list[Key]:
        chain = [node]
        while (parent := parents[down][chain[-1]]) != chain[-1]:
            chain.append(parent)
        return chain

    while all(levels.values()):
        down = len(levels[True]) <= len(levels[False])
        mine, theirs, level = parents[down], parents[not down], []
        for node, neighbour in edges(levels[down], down):
            if neighbour not in mine:
                mine[neighbour] = node
                if neighbour in theirs:
                    return back(neighbour, True)[::-1] + back(neighbour, False)[1:]
                level.append(neighbour)
        levels[down] = level
    return []


def tree(
    start: str, case: Case, edges: Callable[[list[str], bool], Iterable[tuple[str, str]]]
) -> list[tuple[str, int, str]]:
    """The rows of `Peer.trees`. It stops at the depth that fills the page."""
    first, end = case.page or (0, None)
    rows: list[tuple[str, int, str]] = []
    seen, level = {start}, {start: start}
    for depth in range(1, (case.hops or 0) + 1):
        for _ in range(case.edges_in_a_hop):
            parents: dict[str, str] = {}
            for node, peer in edges(list(level), case.down) if level else ():
                if peer not in seen:
                    parents[peer] = min(level[node], parents.get(peer, level[node]))
            seen.update(parents)
            level = parents
        rows += [(name, depth, level[name]) for name in sorted(level)]
        if end and len(rows) >= end:
            break
        level = {name: name for name in level}
    return rows[first:end]
