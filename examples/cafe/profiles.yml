cafe:
  target: prod
  outputs:
    prod:
      type: duckdb
      path: cafe.duckdb
