"""An answer in a terminal and in a notebook."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from html import escape
from typing import Any

from ._table import Column, Row

SHOWN_ROWS = 20
MOST_DRAWN = 60
"""A drawing of more nodes than this cannot be read."""
WIDTH, HEIGHT, ACROSS, DOWN = 190, 26, 240, 36


def label(node: Row) -> str:
    return str(node["name"]) + (f"#{node['column']}" if node.get("column") else "")


def key(node: Row) -> str:
    """A text that names exactly this node in a question."""
    return f"{'job:' if node['kind'] == 'job' else ''}{node['namespace']}/{label(node)}"


def clipped(value: Any, length: int) -> str:
    text = "".join(it if it.isprintable() else repr(it)[1:-1] for it in ("" if value is None else str(value)))
    return text if len(text) <= length else text[: length - 1] + "…"


def grid(columns: list[Column]) -> list[list[str]]:
    shown = [it for it in columns if not it.values or any(value is not None for value in it.values)]
    texts = ([it.name, *(clipped(value, 60) for value in it.values[:SHOWN_ROWS])] for it in shown)
    return [list(row) for row in zip(*texts, strict=True)]


def remarks(data: Row, count: int) -> list[str]:
    """All that a reader of the rows must know as well."""
    unknown = [label(it) for it in data.get("unknown") or ()]
    lines = [f"{count:,} rows; the first {SHOWN_ROWS} are shown."] * (count > SHOWN_ROWS) + ["No rows."] * (count == 0)
    lines += [f"Cut short by {data.get('cut')}."] * bool(data.get("cut"))
    lines += [f"Unknown, so they may belong here too: {', '.join(unknown)}"] * bool(unknown)
    return [clipped(it, 1000) for it in lines + [note["text"] for note in data.get("notes", ())]]


def as_text(columns: list[Column], data: Row, count: int) -> str:
    rows = grid(columns) if count else []
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "\n".join([*lines, *remarks(data, count)])


def as_html(columns: list[Column], data: Row, count: int) -> str:
    def line(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f'<{tag} style="text-align:left">{escape(it)}</{tag}>' for it in cells) + "</tr>"

    header, *rows = grid(columns) or [[]]
    table = f"<table><thead>{line('th', header)}</thead><tbody>{''.join(line('td', it) for it in rows)}</tbody></table>"
    return table + "".join(f"<p>{escape(it)}</p>" for it in remarks(data, count))


def layers(nodes: Iterable[str], edges: list[tuple[str, str]]) -> dict[str, int]:
    """Each node comes after all that feed it. A cycle is cut where it is first met."""
    sources = defaultdict(list)
    for source, target in edges:
        sources[target].append(source)
    found: dict[str, int] = {}

    def layer(node: str) -> int:
        if node not in found:
            found[node] = -1
            found[node] = 1 + max(map(layer, sources[node]), default=-1)
        return found[node]

    return {node: layer(node) for node in nodes}


def as_svg(edges: list[Row], starts: list[Row]) -> str:
    nodes = {key(edge[end]): edge[end] for edge in edges for end in ("source", "target")}
    if not 0 < len(nodes) <= MOST_DRAWN:
        return ""
    pairs = [(key(edge["source"]), key(edge["target"])) for edge in edges]
    filled: dict[int, int] = defaultdict(int)
    places = {}
    for node, layer in layers(nodes, pairs).items():
        places[node] = (2 + layer * ACROSS, 2 + filled[layer] * DOWN)
        filled[layer] += 1
    parts = []
    for (x, y), (to_x, to_y) in ((places[source], places[target]) for source, target in pairs):
        x, y, to_y = x + WIDTH, y + HEIGHT // 2, to_y + HEIGHT // 2
        curve = f"M{x} {y}C{x + 30} {y} {to_x - 30} {to_y} {to_x} {to_y}m-6 -4l6 4l-6 4"
        parts.append(f'<path d="{curve}" fill="none" stroke="#888"/>')
    for node, (x, y) in places.items():
        is_job = nodes[node]["kind"] == "job"
        fill = "#ffe9a8" if node in map(key, starts) else "#eee" if is_job else "#dbeafe"
        corner = HEIGHT // 2 if is_job else 3
        text = clipped(label(nodes[node])[::-1], 28)[::-1]
        parts.append(
            f'<g><title>{escape(node)}</title><rect x="{x}" y="{y}" width="{WIDTH}" height="{HEIGHT}" rx="{corner}" '
            f'fill="{fill}" stroke="#888"/><text x="{x + 8}" y="{y + 17}" fill="#111">{escape(text)}</text></g>'
        )
    size = f'width="{max(filled) * ACROSS + WIDTH + 4}" height="{max(filled.values()) * DOWN}"'
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return f'<div style="overflow-x:auto">{svg}{"".join(parts)}</svg></div>'
