"""What was downstream of many nodes at one time, over the Parquet exports of one store or several.

spark-submit reach.py --at 2026-03-04T00:00:00Z --starts starts.txt --out reached EXPORT...
"""

import argparse
from datetime import UTC, datetime

from lineagedb.spark import downstream
from pyspark.sql import SparkSession


def main() -> None:
    parser = argparse.ArgumentParser(description="What was downstream of many nodes at one time.")
    parser.add_argument("exports", nargs="+", help="folders from `lineagedb export`")
    parser.add_argument("--at", type=datetime.fromisoformat, required=True, help="in UTC, unless it has an offset")
    parser.add_argument("--starts", required=True, help="a file with a namespace/name on each line")
    parser.add_argument("--out", required=True, help="a new folder, for Parquet")
    args = parser.parse_args()
    with open(args.starts, encoding="utf-8-sig") as lines:
        starts = [line.strip() for line in lines if line.strip()]
    spark = SparkSession.builder.appName("lineagedb reach").getOrCreate()
    downstream(spark, args.exports, starts, args.at if args.at.tzinfo else args.at.replace(tzinfo=UTC)).write.parquet(
        args.out
    )


if __name__ == "__main__":
    main()
