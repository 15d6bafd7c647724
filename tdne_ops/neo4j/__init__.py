"""Neo4j access. This is the only package that contains Cypher."""
