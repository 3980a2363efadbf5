"""Deploys the dbt project in this folder, unless that would break something: dbt_deploy.py STORE NAMESPACE

It needs dbt and openlineage-dbt. The namespace is that of dbt's events, such as postgres://host:5432.
"""

import os
import subprocess
import sys

import lineagedb

RULES = """
[[breaking]]
name = "Nothing in use is removed"
"""


def deploy(store: str, namespace: str) -> None:
    transport = {
        "OPENLINEAGE__TRANSPORT__TYPE": "lineagedb.openlineage.Transport",
        "OPENLINEAGE__TRANSPORT__PATH": store,
    }
    with lineagedb.open(store) as db:
        subprocess.run(["dbt", "compile"], check=True)
        if namespace in db.stats()["namespaces"]:
            verdict = db.check(RULES, dbt="target", namespace=namespace)
            if not verdict.passed:
                sys.exit(f"Not deployed:\n{verdict}")
        # The runs go to the store as they end, and the manifest then says what the project no longer has.
        subprocess.run(["dbt-ol", "build"], check=True, env=os.environ | transport)
        db.ingest("target", dbt=True, namespace=namespace)


if __name__ == "__main__":
    deploy(*sys.argv[1:])
