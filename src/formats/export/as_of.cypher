// Load this folder into a stopped, empty database:
//   neo4j-admin database import full neo4j --multiline-fields=true --nodes=nodes.csv --relationships=edges.csv

CREATE INDEX dataset_name IF NOT EXISTS FOR (node:Dataset) ON (node.name);

// What was downstream of the dataset $name at $at, which is a datetime. Turn the arrow round for upstream.
MATCH (start:Dataset {name: $name})
      (()-[edge:FEEDS WHERE coalesce(edge.valid_from <= $at, true) AND coalesce($at < edge.valid_to, true)]->())+
      (reached)
WHERE reached <> start
RETURN DISTINCT reached.namespace AS namespace, reached.name AS name;
