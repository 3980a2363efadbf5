"""An Airflow 3 DAG that keeps run history in bounds, and fails if the lineage breaks a rule.

It reads LINEAGEDB for the store's file, and LINEAGEDB_RULES for the file of rules.
"""

import os
from datetime import timedelta

from airflow.sdk import dag, task


@dag(schedule="@daily", catchup=False)
def lineage_upkeep() -> None:
    # Airflow forks for each task, so each opens the store itself.
    @task
    def compact() -> int:
        import lineagedb

        with lineagedb.open(os.environ["LINEAGEDB"]) as db:
            return int(db.compact(keep=timedelta(days=30))["runs_removed"])

    @task
    def check() -> None:
        import lineagedb

        with lineagedb.open(os.environ["LINEAGEDB"], read_only=True) as db:
            verdict = db.check(os.environ["LINEAGEDB_RULES"])
        if not verdict.passed:
            raise RuntimeError(f"the lineage breaks its rules:\n{verdict}")

    compact() >> check()


lineage_upkeep()
