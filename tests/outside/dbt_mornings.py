"""Builds one dbt project again and again, with noise and some planted faults. It runs in dbt's own environment.

python dbt_mornings.py BINARY SEED BUILDS      prints what was planted in each build, beside what `why` suspects
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from dbt.cli.main import dbtRunner

WARMING_UP = 7
FILES = {
    "dbt_project.yml": "name: shop\nprofile: shop\nflags: {send_anonymous_usage_stats: false}\n"
    "models: {+materialized: table}",
    "profiles.yml": "shop: {target: t, outputs: {t: {type: duckdb, path: wh.duckdb, threads: 2}}}",
    "seeds/zones.csv": "zone,rate\n0,1\n1,2\n2,3\n",
    "models/stg_orders.sql": "select * from {{ ref('orders') }}",
    # It takes as long as a file says, so that its code stays the same.
    "models/rates.sql": "select zone, rate, (select sleep_ms(ms) from 'pause.csv')::int as waited from {{ ref('zones') }}",
    "models/revenue.sql": "select zone, sum(amount * rate) as total"
    " from {{ ref('stg_orders') }} join {{ ref('rates') }} using (zone) group by zone",
    "models/tests.yml": "models: [{name: stg_orders, columns: [{name: id, data_tests: [unique]}]}]",
}


def build(dice, planted):
    rows = round(dice.lognormvariate(0, 0.08) * (40 if planted == "rows" else 600))
    orders = "".join(f"{n},{n % 3},{dice.randrange(99)}\n" for n in range(rows))
    Path("seeds/orders.csv").write_text(f"id,zone,amount\n{orders}")
    Path("pause.csv").write_text(f"ms\n{15_000 if planted == 'slow' else dice.randrange(200, 300)}\n")
    assert dbtRunner().invoke(["--quiet", "build"]).success


def main(binary, seed, builds):
    def run(*arguments):
        return subprocess.run([binary, *arguments], capture_output=True, text=True, check=True).stdout

    for name, text in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    dice = random.Random(seed)
    mornings = []
    for number in range(-WARMING_UP, builds):
        planted = {1: "rows", 3: "slow"}.get(number % 30) if number >= 0 else None
        build(dice, planted)
        run("ingest", "--dbt", "target", "--namespace", "duckdb://wh.duckdb")
        mornings.append((planted, datetime.now(UTC).isoformat()))
    for planted, at in mornings[WARMING_UP:]:
        why = json.loads(run("why", "revenue", "--at", at, "--format", "json"))
        suspects = [[it["code"], it["dataset"]["name"]] for it in why["suspects"]]
        print(json.dumps({"planted": planted, "verdict": why["verdict"], "suspects": suspects}))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
