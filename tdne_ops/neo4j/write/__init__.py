"""Publish and remove the results of jobs, and load graphs into Neo4j."""
