"""Read graphs, stored vectors and statistics from Neo4j."""
