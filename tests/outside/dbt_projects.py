"""Seeded random dbt projects on DuckDB, and changes to them. It runs in dbt's own environment.

python dbt_projects.py BINARY gate FIRST LAST       builds each change, and prints that beside the gate's verdict
python dbt_projects.py BINARY incident FIRST LAST   runs what `taint` prints, and prints which tables are wrong
"""

import copy
import datetime
import functools
import json
import os
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
from dbt.adapters.duckdb.connections import DuckDBConnectionManager
from dbt.cli.main import dbtRunner

CHANGES_PER_PROJECT = 20
VALUES = {"number": "i * 3", "text": "'w' || i", "time": "date '2026-01-01' + i::int", "boolean": "i % 2 = 0"}
TYPES = {"number": "bigint", "text": "varchar", "time": "date", "boolean": "boolean"}
# For a value of each family: an expression, and the family that it gives.
EXPRESSIONS = {
    "number": [("{} * 2", "number"), ("round({} / 3.0, 1)", "number"), ("{} > 9", "boolean"), ("'n' || {}", "text")],
    "text": [("upper({})", "text"), ("length({})", "number"), ("{} like 'w1%'", "boolean"), ("reverse({})", "text")],
    "time": [("date_trunc('month', {})", "time"), ("extract(day from {})", "number"), ("dayname({})", "text")],
    "boolean": [("not {}", "boolean"), ("case when {} then 1 else 0 end", "number"), ("{} is null", "boolean")],
}
FILTERS = {"number": "{} >= 0", "text": "{} like '%'", "time": "{} > date '1990-01-01'", "boolean": "({0} or not {0})"}
RETYPED = {
    "number": "length(cast({} as varchar))",
    "text": "'x' || cast({} as varchar)",
    "time": "cast('2026-01-01' as date) + length(cast({} as varchar))::int",
    "boolean": "{} is not null",
}
STAR = """{% macro star(relation) %}
{% for column in adapter.get_columns_in_relation(relation) if execute %}{{ column.name }}{{ ',' if not loop.last }}
{% else %} * {% endfor %}{% endmacro %}"""


@dataclass
class Model:
    parents: list
    # Each name with its expression and its family. A star has those of its parent.
    columns: dict
    form: str = "list"
    config: dict = field(default_factory=dict)
    where: str = "true"
    tests: dict = field(default_factory=dict)
    contract: dict = field(default_factory=dict)

    def sql(self):
        first, *others = (
            f"{{{{ source('raw', '{it}') }}}}" if "raw" in it else f"{{{{ ref('{it}') }}}}" for it in self.parents
        )
        items = ", ".join(f"{expression} as {name}" for name, (expression, _) in self.columns.items())
        items = {"star": "*", "union": "*", "macro": f"{{{{ star({first[3:-3]}) }}}}"}.get(self.form, items)
        query = f"select {items} from {first} " + "".join(f"join {it} using (id) " for it in others)
        query += f"where {self.where}"
        if self.config.get("materialized") == "incremental":
            query += " {% if is_incremental() %} and id > (select max(id) from {{ this }}) {% endif %}"
        if self.form == "union":
            query += f" union all select {', '.join(self.columns)} from {first} where false"
        settings = ", ".join(f"{key}={value!r}" for key, value in self.config.items())
        return f"{{{{ config({settings}) }}}}\n{query}\n"


class Project:
    def __init__(self, seed):
        self.dice = dice = random.Random(seed)
        self.sources = {f"raw{n}": {f"s{n}{at}": it for at, it in enumerate([*VALUES, "number"])} for n in range(2)}
        self.seed = {"id": list(range(40)), "zone": [f"z{it}" for it in range(40)], "rate": list(range(40))}
        self.models = {}
        for number in range(12):
            names = [*self.models][-5:]
            parents = [f"raw{number}"] if number < 2 else [dice.choice(names)]
            self.models[f"m{number}"] = self.model(f"m{number}", parents, names)

    def families(self, name):
        if name == "zones":
            return {"id": "number", "zone": "text", "rate": "number"}
        if name in self.sources:
            return {"id": "number", **self.sources[name]}
        return {column: family for column, (_, family) in self.models[name].columns.items()}

    def model(self, name, parents, earlier):
        dice, have = self.dice, self.families(parents[0])
        kind = dice.choice(["view", "table", "table", "incremental", "incremental", "ephemeral"])
        config = {"materialized": kind}
        if kind == "incremental":
            config["on_schema_change"] = dice.choice(["ignore", "fail", "append_new_columns", "sync_all_columns"])
        form = dice.choice(["list"] * 6 + ["star", "union", "macro"])
        if form == "macro" and (parents[0] not in self.models or self.is_ephemeral(parents[0])):
            form = "star"
        if form != "list":
            return Model(parents, {it: (it, family) for it, family in have.items()}, form, config)
        other = dice.choice([*earlier, "zones", None, None])
        if other and have.keys() & self.families(other).keys() == {"id"}:
            parents, have = [*parents, other], have | self.families(other)
        names = [it for it in have if it != "id"]
        columns = {it: (it, have[it]) for it in ["id", *dice.sample(names, max(1, len(names) * 2 // 3))]}
        for at, source in enumerate(dice.choices(names, k=2)):
            expression, family = dice.choice(EXPRESSIONS[have[source]])
            columns[f"{name}_{at}"] = (expression.format(source), family)
        model, tested = Model(parents, columns, form, config), dice.choice(names)
        model.where = dice.choice(["true", FILTERS[have[tested]].format(tested)])
        if kind != "ephemeral" and dice.random() < 0.3:
            model.tests[dice.choice([*columns])] = "not_null"
        if kind == "table" and dice.random() < 0.3:
            model.columns = {it: (f"cast({e} as {TYPES[family]})", family) for it, (e, family) in columns.items()}
            model.contract = {it: TYPES[family] for it, (_, family) in columns.items()}
        return model

    def is_ephemeral(self, name):
        return self.models[name].config["materialized"] == "ephemeral"

    def write(self, folder):
        shutil.rmtree(folder / "models", ignore_errors=True)
        files = {
            "dbt_project.yml": {"name": "p", "profile": "p", "flags": {"send_anonymous_usage_stats": False}},
            "profiles.yml": {"p": {"target": "t", "outputs": {"t": {"type": "duckdb", "path": "wh.duckdb"}}}},
            "macros/star.sql": STAR,
            "rules.toml": '[[breaking]]\nname = "It builds"\n',
            "seeds/zones.csv": "\n".join(
                ",".join(map(str, it)) for it in [self.seed, *zip(*self.seed.values(), strict=False)]
            ),
            "models/sources.yml": {"sources": [{"name": "raw", "tables": [{"name": it} for it in self.sources]}]},
        }
        for name, model in self.models.items():
            columns = [{"name": it, "data_type": kind} for it, kind in model.contract.items()]
            columns += [{"name": it} for it in model.tests if it not in model.contract]
            for column in columns:
                column["data_tests"] = [model.tests[column["name"]]] if column["name"] in model.tests else []
            about = {"name": name, "columns": columns, "config": {"contract": {"enforced": bool(model.contract)}}}
            files |= {f"models/{name}.sql": model.sql(), f"models/{name}.yml": {"models": [about]}}
        for path, content in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(content if isinstance(content, str) else json.dumps(content))

    def fill(self, folder, rows, wrong=()):
        """Makes the sources. The values of the first are shifted in the rows that are `wrong`."""
        with duckdb.connect(str(folder / "wh.duckdb")) as database:
            database.sql("create schema if not exists raw")
            for name, columns in self.sources.items():
                shift = f"if(range in ({', '.join(map(str, [-1, *wrong]))}), 101, 0)" if name == "raw0" else "0"
                items = ", ".join(f"{VALUES[family]} as {it}" for it, family in columns.items())
                numbers = f"select range as id, range + {shift} as i from range({rows})"
                database.sql(f"create or replace table raw.{name} as select id, {items} from ({numbers})")

    def change(self, dice):
        """Makes one change, and says which."""
        name = dice.choice([it for it, model in self.models.items() if model.form == "list"] or [*self.models])
        model = self.models[name]
        column = dice.choice([it for it in model.columns if it != "id"])
        (expression, family), have = model.columns[column], self.families(model.parents[0])
        kind = dice.choice(["drop", "drop", "rename", "retype", "retype", "add", "shadow", "missing", "value", "filter",
                            "misuse", "narrow", "header", "rows", "model", "test", "kind", "mended"])  # fmt: skip
        stars = [it for it in self.models.values() if it.form == "star"]
        if kind in ("drop", "rename"):
            del model.columns[column]
            model.columns |= {"renamed": (expression, family)} if kind == "rename" else {}
        elif kind == "retype":
            other = dice.choice([it for it in RETYPED if it != family])
            model.columns[column] = (RETYPED[other].format(f"({expression})"), other)
        elif kind in ("add", "missing", "misuse"):
            source = dice.choice([*have])
            family = dice.choice([*EXPRESSIONS]) if kind == "misuse" else have[source]
            added = dice.choice(EXPRESSIONS[family])[0].format("absent" if kind == "missing" else source)
            model.columns["added"] = (added, family)
        elif kind == "shadow":
            model.columns[dice.choice([it for other in self.models.values() for it in other.columns][1:])] = (
                "1",
                "number",
            )
        elif kind == "value":
            model.columns[column] = (f"case when id >= 0 then {expression} end", family)
        elif kind == "filter":
            model.where += " and id <> 3"
        elif kind == "narrow" and stars:
            model = dice.choice(stars)
            model.form = "list"
            del model.columns[dice.choice([it for it in model.columns if it != "id"])]
        elif kind == "header":
            self.seed[dice.choice(["area", "zone"])] = (
                self.seed.pop("zone") if dice.random() < 0.5 else self.seed["zone"]
            )
        elif kind == "rows":
            self.seed["rate"][0] = 7
        elif kind == "model":
            self.models["new"] = Model(
                [name], {"it": (dice.choice([column, column, "absent"]), family)}, config={"materialized": "view"}
            )
        elif kind == "test" and not self.is_ephemeral(name):
            model.tests[dice.choice([column, column, "absent"])] = "not_null"
        elif kind == "mended":
            self.drop_everywhere(column)
        else:
            model.config = {"materialized": "table"}
        return f"{kind} {name}.{column}"

    def drop_everywhere(self, column):
        """Takes a column out of each model, with all that names it."""
        for model in self.models.values():
            gone = [it for it, (expression, _) in model.columns.items() if it == column or column in expression]
            for part in (model.columns, model.tests, model.contract):
                for name in gone:
                    part.pop(name, None)
            model.where = "true" if column in model.where else model.where
            for name in set(gone) - {column}:
                self.drop_everywhere(name)


def dbt(folder, *words):
    os.chdir(folder)
    try:
        return dbtRunner().invoke([*words, "--log-level", "none", "--log-level-file", "none"]).success
    finally:
        if DuckDBConnectionManager._ENV:
            DuckDBConnectionManager._ENV.close()
        DuckDBConnectionManager._ENV = None


def lineagedb(folder, *words):
    done = subprocess.run(
        [BINARY, "--db", "../lineage.db", *words], cwd=folder, capture_output=True, text=True, check=False
    )
    assert done.returncode in (0, 3), done.stderr
    return done.stdout


def build(folder):
    assert dbt(folder, "build"), (folder / "target/run_results.json").read_text()
    lineagedb(folder, "ingest", "--dbt", "target", "--namespace", "duckdb://wh")


@functools.lru_cache(maxsize=1)
def production(number):
    project, folder = Project(number), Path(tempfile.mkdtemp(dir=SCRATCH)) / "production"
    project.write(folder)
    project.fill(folder, 10)
    build(folder)
    assert dbt(folder, "docs", "generate")
    lineagedb(folder, "ingest", "--dbt", "target")
    project.fill(folder, 20)
    return project, folder


def gate(seed):
    project, original = production(seed // CHANGES_PER_PROJECT)
    project, folder = copy.deepcopy(project), original.with_name(str(seed))
    shutil.copytree(original, folder, ignore=shutil.ignore_patterns("target"))
    change = project.change(random.Random(seed))
    project.write(folder)
    assert dbt(folder, "compile"), change
    answer = json.loads(lineagedb(folder, "check", "rules.toml", "--dbt", "target", "--format", "json"))
    builds = dbt(folder, "build")
    results = json.loads((folder / "target/run_results.json").read_text())["results"]
    return {
        "change": change,
        "builds": builds,
        "passed": answer["verdict"] == "passed",
        "errors": [it["message"] for it in results if it["status"] in ("error", "fail")],
        "violations": [it["message"] for it in answer["violations"]],
    }


def contents(project, folder):
    with duckdb.connect(str(folder / "wh.duckdb")) as database:
        names = [it for it in project.models if not project.is_ephemeral(it)]
        return {it: database.sql(f"from {it} order by all").fetchall() for it in names}


def incident(seed):
    project, folder = Project(seed), Path(tempfile.mkdtemp(dir=SCRATCH)) / "real"
    sound = folder.with_name("sound")
    project.write(sound)
    project.fill(sound, 30)
    assert dbt(sound, "build")
    project.write(folder)
    times = []
    for rows, wrong in [(10, ()), (20, (3, 15)), (30, ())]:
        project.fill(folder, rows, wrong)
        times.append(datetime.datetime.now(datetime.UTC).isoformat())
        build(folder)
    question = ["taint", "raw0", "--between", f"{times[1]}..{times[2]}"]

    def state():
        right, listed = contents(project, sound), json.loads(lineagedb(folder, *question, "--format", "json"))["nodes"]
        wrong = [name for name, rows in contents(project, folder).items() if rows != right[name]]
        return {"wrong": wrong, "listed": [it["name"].split(".")[-1] for it in listed]}

    before, commands = state(), lineagedb(folder, *question, "--format", "dbt").splitlines()
    for command in commands:
        assert dbt(folder, *shlex.split(command)[1:]), command
        lineagedb(folder, "ingest", "--dbt", "target")
    return {"before": before, "commands": commands, "after": state()}


if __name__ == "__main__":
    BINARY, play = sys.argv[1], {"gate": gate, "incident": incident}[sys.argv[2]]
    with tempfile.TemporaryDirectory() as SCRATCH:
        for seed in range(int(sys.argv[3]), int(sys.argv[4])):
            print(json.dumps({"seed": seed, **play(seed)}), flush=True)
