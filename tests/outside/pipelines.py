"""Seeded nightly pipelines, and what really happens to them in DuckDB when one source is wrong for a night."""

import random
from dataclasses import dataclass, field

import duckdb

NIGHTS, BAD_NIGHT = 4, 2
COLUMNS = ("id", "night", "v", "w")
SHAPE = "(id int, night int, v bigint, w bigint)"


@dataclass
class Task:
    """What one night does for one table. Each statement is its text, or that and what DuckDB runs in its place."""

    table: str
    parents: list[str]
    form: str
    night: int
    statements: list
    failed: list[bool] = field(default_factory=list)

    @property
    def texts(self):
        return [it if isinstance(it, str) else it[0] for it in self.statements]


def query(parents, chance):
    if len(parents) == 1:
        return chance.choice(
            [
                f"select id, night, v + 1 as v, w from {parents[0]}",
                f"select * from {parents[0]}",
                f"with p as (select * from {parents[0]}) select id, night, w as v, v as w from p",
                f"select id, night, w as v, w from {parents[0]} where v < 900",
            ]
        )
    first, second = parents
    return chance.choice(
        [
            f"select id, night, v, w from {first} union all select id, night, v, w from {second}",
            (
                f"select a.id, a.night, a.v, a.w + b.v as w from {first} a "
                f"join (select id, sum(v) as v from {second} group by id) b on a.id = b.id"
            ),
            f"select id, night, v + (select max(v) from {second}) as v, w from {first}",
        ]
    )


def statements(form, t, q, night):
    """Every way to write a table."""
    rebuild, made = f"create or replace table {t} as {q}", [f"create table {t} {SHAPE}"] * (night == 1)
    insert, is_late = f"insert into {t} {q}", night > BAD_NIGHT
    refill = f"delete from {t}; {insert}"
    tonight = f"select * from ({q}) s where night = {night}"
    return {
        "replace": [rebuild],
        "drop": [f"drop table if exists {t}", f"create table {t} as {q}"],
        "truncate": [*made, f"truncate {t}", insert],
        "delete_all": [*made, f"delete from {t}", insert],
        "swap": [
            *made,
            f"create table {t}_new as {q}",
            f"alter table {t} rename to {t}_old",
            f"alter table {t}_new rename to {t}",
            f"drop table {t}_old",
        ],
        "temporary": [
            f"create temp table {t}_tmp as {q}",
            f"create or replace table {t} as select * from {t}_tmp",
            f"drop table {t}_tmp",
        ],
        "staged": [
            f"create or replace table {t}_stage as {q}",
            f"create or replace table {t} as select * from {t}_stage",
        ],
        "view": [f"create view {t} as {q}"] * (night == 1),
        "redefined": [f"create or replace view {t} as {q}"],
        "refresh": [
            (f"create materialized view {t} as {q}" if night == 1 else f"refresh materialized view {t}", rebuild)
        ],
        "append": [*made, insert],
        "one_night": [*made, f"delete from {t} where night = {night}", f"insert into {t} {tonight}"],
        "merge": [
            *made,
            (
                f"merge into {t} using ({q}) s on {t}.id = s.id and {t}.night = s.night "
                "when not matched then insert values (s.id, s.night, s.v, s.w)"
            ),
        ],
        "update": [rebuild] if night == 1 else [f"update {t} set v = v + (select sum(v + w) from ({q}) s)"],
        "from_itself": [*made, f"create or replace table {t} as select * from {t} union all {tonight}"],
        "if_not_exists": [f"drop table {t}"] * (night == BAD_NIGHT) + [f"create table if not exists {t} as {q}"],
        "committed": [*made, "begin", f"delete from {t}", insert, "commit"],
        "rolled_back": ["begin", rebuild, "rollback" if is_late else "commit"],
        "fails": [f"create or replace table {t} as select * from ({q}) s where error('no')" if is_late else rebuild],
        "idle": [f"insert into {t} select * from ({q}) s where false", f"delete from {t} where false"]
        if is_late
        else [rebuild],
        "every_other_night": [rebuild] * (night % 2 == 0 or night == 1),
        "file": [
            f"copy ({q}) to '{{folder}}/{t}.csv'",
            f"create or replace table {t} as from read_csv('{{folder}}/{t}.csv', types = ['int', 'int', 'int8', 'int8'])",
        ],
        "copy": [
            *made,
            f"copy ({q}) to '{{folder}}/{t}.csv'",
            f"truncate {t}",
            f"copy {t} from '{{folder}}/{t}.csv' (header)",
        ],
        "macro": [f"create macro rows_{t}() as table {q}"] * (night == 1)
        + [f"create or replace table {t} as select * from rows_{t}()"],
        "function": [f"create macro total_{t}() as (select sum(v + w) from ({q}) s)"] * (night == 1)
        + [f"create or replace table {t} as select id, night, v + total_{t}() as v, w from other"],
        "procedure": [*made, (f"create procedure fill_{t}() language sql as $$ {refill} $$", "select 1")] * (night == 1)
        + [(f"call fill_{t}()", refill)],
    }[form]


FORMS = [
    "replace",
    "drop",
    "truncate",
    "delete_all",
    "swap",
    "temporary",
    "staged",
    "view",
    "redefined",
    "refresh",
    "append",
    "one_night",
    "merge",
    "update",
    "from_itself",
    "if_not_exists",
    "committed",
    "rolled_back",
    "fails",
    "idle",
    "every_other_night",
    "file",
    "copy",
    "macro",
    "function",
    "procedure",
]
INDIRECT = {"file", "copy", "macro", "function", "procedure"}
"""The forms whose SQL does not name the tables that they read."""


def pipeline(seed):
    """Its tasks, in order."""
    chance, tables, plans = random.Random(seed), ["src", "other"], []
    for number in range(chance.randint(3, 7)):
        parents = chance.sample(tables, chance.choice([1, 1, 2]))
        plans.append((f"t{number}", parents, chance.choice(FORMS), query(parents, chance)))
        tables.append(f"t{number}")
    return [
        Task(table, parents, form, night, statements(form, table, text, night))
        for night in range(1, NIGHTS + 1)
        for table, parents, form, text in plans
    ]


def played(tasks, folder, is_wrong):
    """After each night, the rows of each table."""
    nights = []
    with duckdb.connect(config={"threads": 1}) as db:
        for night in range(1, NIGHTS + 1):
            error = 1000 * (is_wrong and night == BAD_NIGHT)
            for name, v in ("src", f"i + {night + error}"), ("other", "i"):
                rows = f"select i::int as id, {night} as night, {v} as v, 7 * i as w from range(1, 4) r(i)"
                db.execute(f"create or replace table {name} as {rows}")
            for task in (it for it in tasks if it.night == night):
                task.failed = []
                for statement in task.statements:
                    try:
                        db.execute((statement if isinstance(statement, str) else statement[1]).format(folder=folder))
                        task.failed.append(False)
                    except duckdb.InvalidInputException:
                        assert task.form == "fails", statement
                        task.failed.append(True)
            tables = [it for (it,) in db.execute("show tables").fetchall() if it not in ("src", "other")]
            nights.append({it: db.execute(f"select * from {it} order by all").fetchall() for it in tables})
    return nights


@dataclass
class Truth:
    tables: set
    bad: set
    healed: set
    changed_columns: set


def truth(tasks, folder):
    """What differs between a right and a wrong source."""
    right, wrong = played(tasks, folder, False), played(tasks, folder, True)
    ever = {table for a, b in zip(right, wrong, strict=True) for table in a if a[table] != b[table]}
    bad = {table for table in right[-1] if right[-1][table] != wrong[-1][table]}
    columns = {
        (table, column)
        for a, b in zip(right, wrong, strict=True)
        for table in a
        for at, column in enumerate(COLUMNS)
        if sorted(repr(row[at]) for row in a[table]) != sorted(repr(row[at]) for row in b[table])
    }
    return Truth({*right[-1]}, bad, ever - bad, columns)
