"""What every method returns."""

from __future__ import annotations

import copy
import json
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from . import _display, _native, _table
from ._errors import BadRequestError, Error, NotFoundError, UnknownsWarning
from ._keywords import encoded
from ._table import Row

if TYPE_CHECKING:
    import networkx
    import pandas
    import polars
    import pyarrow

LISTINGS = ("downstream", "upstream", "between", "select")


class Answer:
    """The result of a question or a change.

    It iterates over its rows, as dicts, and `answer["key"]` is a key of the command's JSON. pandas, Polars, DuckDB and
    pyarrow take it as a table. Its rows are what sure edges reach. If possible edges reach more, to use the rows before
    reading `unknown` gives an `UnknownsWarning`.
    """

    __slots__ = ("_data", "_handle", "_is_warned", "_nodes", "_operation", "_request")

    def __init__(
        self,
        operation: str,
        data: Row | None,
        handle: _native.Handle | None = None,
        request: Row | None = None,
        nodes: _native.Nodes | None = None,
    ) -> None:
        """With only `nodes`, their JSON is read when it is wanted."""
        self._operation = operation
        self._data = data
        self._handle = handle
        self._request = request
        self._nodes = nodes
        self._is_warned = False

    def _warn(self) -> None:
        if not self._is_warned and self._data is not None and (unknown := self.unknown):
            text = (
                f"this answer is not whole: {len(unknown):,} more may belong in it, such as {unknown[0]}; see `unknown`"
            )
            warnings.warn(text, UnknownsWarning, stacklevel=3)

    def _ask_again(self, commit: int, **more: Any) -> Row:
        assert self._handle is not None and self._request is not None
        request = self._request | more
        # Without `known_at` the store has more at hand, so that is tried first.
        data: Row = json.loads(self._handle.call(self._operation, encoded(request), []))
        # No commit has just the events that were uncommitted, so the answer as it is now is the nearest.
        uncommitted = self._data is not None and "uncommitted" in self._data
        if (data["commit"] != commit or "uncommitted" in data) and not (uncommitted or self._handle.is_snapshot):
            data = json.loads(self._handle.call(self._operation, encoded(request | {"known_at": commit}), []))
        data.pop("known_at", None)
        return data

    @property
    def _json(self) -> Row:
        if self._data is None:
            assert self._nodes is not None
            self._data = json.loads(self._nodes.json())
        return self._data

    def _rows(self) -> list[Row]:
        return _table.rows_of(self._operation, self._json)

    def _listed(self) -> list[Row]:
        if "nodes" not in self._json:
            raise BadRequestError(f"the answer of `{self._operation}` lists no nodes; iterate over it")
        nodes: list[Row] = self._json["nodes"]
        return nodes

    def _columns(self) -> list[_table.Column]:
        rows = _table.flat_rows_of(self._operation, self._json)
        self._warn()
        return _table.columns_of(self._operation, rows)

    def names(self) -> list[str]:
        """The names of its nodes, in any order unless it is a path. That of a column is `table#column`."""
        if self._nodes is not None:
            return self._nodes.names()
        nodes = self._listed()
        self._warn()
        return [_display.label(node) for node in nodes]

    def tree(self) -> list[tuple[str, int, str]]:
        """Of a traversal with `parents=True`: each node's name, its depth and its parent's name, the nearest first."""
        if self._nodes is not None and (tree := self._nodes.tree()) is not None:
            return tree
        nodes = self._json.get("nodes")
        if nodes is None or any("parent" not in node for node in nodes):
            raise BadRequestError("only a traversal with `parents=True` has a tree")
        self._warn()
        return [(_display.label(node), node["depth"], _display.label(node["parent"])) for node in nodes]

    def to_dict(self) -> dict[str, Any]:
        """The JSON of the command."""
        return copy.deepcopy(self._json)

    @property
    def notes(self) -> list[dict[str, str]]:
        """What may make the answer incomplete or misleading, each with a `code` and a `text`."""
        return list(self._json.get("notes", ()))

    @property
    def unknown(self) -> list[str]:
        """The nodes that only possible edges reach. Treat them as affected. `answer["unknown"]` has the reasons."""
        self._is_warned = True
        return [_display.label(node) for node in self._json.get("unknown") or ()]

    @property
    def commit(self) -> int | None:
        """The last commit that the answer includes."""
        return self._json.get("commit")

    @property
    def passed(self) -> bool:
        """Of a check, whether it found no violation."""
        return not self["violations"]

    def __getitem__(self, key: str) -> Any:
        self._is_warned |= key == "unknown"
        return copy.deepcopy(self._json[key])

    def __iter__(self) -> Iterator[dict[str, Any]]:
        rows = self._rows()
        self._warn()
        return (copy.deepcopy(row) for row in rows)

    def __contains__(self, item: object) -> bool:
        """Whether it has a row, or has the node of a name, surely or among the unknown."""
        if not isinstance(item, str):
            return item in self._rows()
        nodes = [*self._listed(), *self._json.get("unknown", ())]
        if any(item == _display.label(node) for node in nodes):
            return True
        if self._handle is None:
            return any(
                _display.key(node).endswith((f".{item}", f"/{item}", f":{item}")) or _display.key(node) == item
                for node in nodes
            )
        try:
            named = json.loads(self._handle.call("show", encoded({"name": item}), []))
        except NotFoundError:
            return False
        return _display.key(named) in map(_display.key, nodes)

    def __len__(self) -> int:
        count = len(self._rows() if self._nodes is None or self._operation == "path" else self._nodes)
        self._warn()
        return count

    def __bool__(self) -> bool:
        """Whether it has rows, or may have. `if db.check(...)` would read as "passed", so a check is true if it did."""
        if self._operation == "check":
            return self.passed
        return bool(self._nodes and self._operation != "path" or self._rows() or self._json.get("unknown"))

    def __reduce__(self) -> tuple[Any, ...]:
        return Answer, (self._operation, self._json)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _native.arrow_stream(_table.for_arrow(self._columns()))

    def to_arrow(self) -> pyarrow.Table:
        import pyarrow

        return pyarrow.table(self)

    def to_polars(self) -> polars.DataFrame:
        import polars

        return polars.DataFrame(self)

    def to_pandas(self) -> pandas.DataFrame:
        """It needs no pyarrow."""
        import pandas

        types = {"int": "Int64", "bool": "boolean", "time": "datetime64[us, UTC]", "text": "string"}
        series = {name: pandas.Series(values, dtype=types.get(kind)) for name, kind, values in self._columns()}
        return pandas.DataFrame(series)

    def _graph(self) -> Row:
        """The JSON with its edges."""
        data = self._json
        if "edges" in data or self._operation not in LISTINGS or self._handle is None:
            return data
        window = next((it for it in ("during", "flow") if it in data), None)
        ends = window and "..".join(data[window][end] or "" for end in ("from", "to"))
        again = self._ask_again(data["commit"], edges=True, **{window or "at": ends or data["at"]})
        # Events may have come since that no commit tells apart, or a node may have been erased.
        known = {_display.key(node) for node in [*data.get("starts", ()), *data["nodes"]]}
        later = {_display.key(node) for node in again["nodes"]} - known
        edges = [it for it in again["edges"] if later.isdisjoint(_display.key(it[end]) for end in ("source", "target"))]
        return data | {"edges": edges}

    def to_networkx(self) -> networkx.DiGraph[str]:
        """Its nodes, its starts and the edges among them. A node's key is `namespace/name`, after `job:` for a job."""
        import networkx

        data = self._graph()
        if self._operation not in (*LISTINGS, "path", "diff") or "edges" not in data:
            raise BadRequestError(f"the answer of `{self._operation}` is no graph, or was pickled without `edges`")
        graph: networkx.DiGraph[str] = networkx.DiGraph()
        ends = [edge[end] for edge in data["edges"] for end in ("source", "target")]
        graph.add_nodes_from((_display.key(node), node) for node in [*ends, *data.get("starts", ()), *data["nodes"]])
        for edge in data["edges"]:
            about = {name: it for name, it in edge.items() if name not in ("source", "target")}
            graph.add_edge(_display.key(edge["source"]), _display.key(edge["target"]), **about)
        return graph

    def __repr__(self) -> str:
        shown = _table.columns_of(self._operation, self._rows()[: _display.SHOWN_ROWS])
        return _display.as_text(shown, self._json, len(self._rows()))

    def _repr_html_(self) -> str:
        shown = _table.columns_of(self._operation, self._rows()[: _display.SHOWN_ROWS])
        table = _display.as_html(shown, self._json, len(self._rows()))
        if self._operation not in (*LISTINGS, "path") or len(self._rows()) > _display.MOST_DRAWN:
            return table
        try:
            data = self._graph()
        except Error as error:
            return table + _display.as_html([], {"notes": [{"text": f"There is no drawing: {error}"}]}, 1)
        return table + _display.as_svg(data.get("edges", []), data.get("starts") or data.get("ends") or [])
