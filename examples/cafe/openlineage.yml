transport:
  type: lineagedb.openlineage.Transport
  path: lineage.db
