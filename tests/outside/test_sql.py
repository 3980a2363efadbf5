"""`lineagedb sql`, with DuckDB as the judge of seeded random queries."""

import json
import random
import subprocess

import duckdb
import pytest
from conftest import BINARY

TABLES = {"a": ["id", "k", "p", "q", "r"], "b": ["id", "k", "s", "t"], "c": ["id", "u", "v"]}
ROWS = 12


class Writer:
    """Writes a query from the inside out. Each part is its text and the names of its columns."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = 0
        self.ctes = []

    def name(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def value(self, columns, depth):
        x, y, z = (self.random.choice(columns) for _ in range(3))
        table = self.random.choice(list(TABLES))
        inner, other = (f"i.{self.random.choice(TABLES[table])}" for _ in range(2))
        forms = [
            x,
            f"{x} + {y}",
            f"coalesce(nullif({x}, 1), {y})",
            f"case when {x} > 1 then {y} else {z} end",
            f"sum({x}) over (partition by {y})",
            f"rank() over (order by {x})",
            f"hash({x}) % 5",
            f"({{'m': {x}, 'n': {y}}}).m",
            f"list_sum(list_transform([{x}, {y}], lambda e: e + 1))",
        ]
        nested = [f"(select max({inner}) from {table} i where {other} = {x})"] if depth and "." in x else []
        return self.random.choice(forms + nested)

    def condition(self, columns):
        x, y = (self.random.choice(columns) for _ in range(2))
        table = self.random.choice(list(TABLES))
        inner = f"i.{self.random.choice(TABLES[table])}"
        forms = [f"{x} > 0", f"{x} <> {y} + 1", f"{x} in (select {inner} from {table} i)"]
        return self.random.choice(forms + [f"exists (select * from {table} i where {inner} = {x})"] * ("." in x))

    def source(self, depth, inline=0.5):
        if depth == 0 or self.random.random() < 0.35:
            table = self.random.choice(list(TABLES))
            return table, TABLES[table]
        text, columns = self.query(depth - 1)
        if self.random.random() < inline:
            return f"({text})", columns
        name = self.name("w")
        self.ctes.append(f"{name} as ({text})")
        return name, columns

    def sources(self, depth):
        """The FROM clause, the alias and the columns of its first source, and the names in reach."""
        (text, columns), alias = self.source(depth), self.name("t")
        clause, names = f"{text} {alias}", [f"{alias}.{it}" for it in columns]
        if self.random.random() < 0.55:
            return clause, alias, columns, names + columns
        # Without its own column, a name in a subquery here would fall to the table on the left, and not fail.
        (text, more), second = self.source(depth, inline=0), self.name("t")
        shared, others = [it for it in columns if it in more], [f"{second}.{it}" for it in more]
        kind = self.random.choice(["join", "left join", "full join", "semi join"])
        on = f"on {self.random.choice(names)} = {self.random.choice(others)}"
        using = self.random.choice(shared) if shared and self.random.random() < 0.4 else None
        clause += f" {kind} {text} {second} " + (f"using ({using})" if using else on)
        plain = [it for it in columns + more if it not in shared or it == using]
        return clause, alias, columns, names if kind == "semi join" else names + others + plain

    def select(self, depth, width=None):
        clause, alias, own, names = self.sources(depth)
        where = f" where {self.condition(names)}" if self.random.random() < 0.5 else ""
        shape = self.random.random()
        if width is None and shape < 0.3:
            first, second = self.random.choice(own), self.name("x")
            star, columns = self.random.choice(
                [
                    ("*", own),
                    (f"* replace ({self.value(names, depth)} as {first})", own),
                    (f"* rename ({first} as {second})", [second if it == first else it for it in own]),
                    *[(f"* exclude ({first})", [it for it in own if it != first])] * (len(own) > 1),
                ]
            )
            return f"select {alias}.{star} from {clause}{where}", columns
        columns = [self.name("x") for _ in range(width or self.random.randint(1, 4))]
        if shape < 0.45:
            values = [self.random.choice(names)] + [f"max({self.random.choice(names)})" for _ in columns[1:]]
            tail = " group by 1" + self.random.choice(["", f" having min({self.random.choice(names)}) < 3"])
        else:
            values = [self.value(names, depth) for _ in columns]
            if len(columns) > 1 and " over " not in values[0] and "select" not in values[0] and shape < 0.6:
                values[-1] = f"{columns[0]} + 1"
            tail = self.random.choice(["", "", f" qualify rank() over (order by {self.random.choice(names)}) < 9"])
        items = ", ".join(f"{value} as {name}" for value, name in zip(values, columns, strict=True))
        return f"select {items} from {clause}{where}{tail}", columns

    def query(self, depth):
        if self.random.random() > 0.2:
            return self.select(depth)
        width = self.random.randint(1, 3)
        (left, columns), (right, _) = self.select(depth, width), self.select(depth, width)
        return f"{left} {self.random.choice(['union all', 'union all', 'except', 'intersect'])} {right}", columns

    def statement(self):
        text, _ = self.query(2)
        return f"with {', '.join(self.ctes)} {text}" if self.ctes else text


def load(database, without=None, stirred=None):
    """The same rows each time, but for one column that is left out or has other values."""
    for table, columns in TABLES.items():
        kept = [it for it in columns if f"{table}#{it}" != without]
        seeds = [f"{table}#{it}{f'{table}#{it}' == stirred}" for it in kept]
        rows = ", ".join(str(tuple(random.Random(f"{it}{row}").randint(0, 3) for it in seeds)) for row in range(ROWS))
        database.execute(f"create or replace table {table} as from (values {rows}) v({', '.join(kept)})")
    return database


COLUMNS = [f"{table}#{it}" for table, columns in TABLES.items() for it in columns]


@pytest.fixture(scope="module")
def databases():
    def each(setting):
        return {it: load(duckdb.connect(config={"threads": 1}), **{setting: it}) for it in COLUMNS}

    return load(duckdb.connect()), each("without"), each("stirred")


def names_of(database, text):
    try:
        return database.sql(text).columns
    except duckdb.BinderException:
        return None


def values_of(database, text):
    result = database.sql(text)
    rows = result.fetchall()
    return {name: sorted(repr(row[at]) for row in rows) for at, name in enumerate(result.columns)}


def lineage(text, folder):
    (folder / "tables.json").write_text(json.dumps(TABLES))
    command = [BINARY, "sql", "-", "--dialect", "duckdb", "--tables", folder / "tables.json", "--format", "json"]
    return json.loads(subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout)


@pytest.mark.parametrize("seed", range(400))
def test_a_column_is_used_exactly_when_a_query_fails_or_changes_without_it(seed, databases, tmp_path):
    text, (whole, without, stirred) = Writer(seed).statement(), databases
    answer, names = lineage(text, tmp_path), whole.sql(text).columns
    assert answer["notes"] == [], text
    assert set(answer["uses"]) == {it for it in COLUMNS if names_of(without[it], text) != names}, text

    # And a column of the result changes with a source's values only along an edge.
    values = values_of(whole, text)
    for source in answer["uses"]:
        edges = [it for it in answer["columns"] if f"{it['source_table']}#{it['source_column']}" == source]
        reached = {it["target_column"] for it in edges}
        if None not in reached:
            changed = {name for name, new in values_of(stirred[source], text).items() if new != values[name]}
            assert changed <= reached, (source, text)
