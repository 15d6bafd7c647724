"""The object behind the fixture `db`: set up a graph, run a job, and read the results."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tdne_ops.config.job import Job
from tdne_ops.neo4j.database import Database
from tdne_ops.neo4j.names import quote_name
from tdne_ops.neo4j.write.loading import load_edges
from tdne_ops.pipeline.runner import run_job
from tdne_ops.pipeline.stages.embed import run_embed
from tdne_ops.pipeline.stages.extract import run_extract
from tdne_ops.pipeline.stages.predict import run_predict
from tdne_ops.pipeline.stages.write import run_write
from tdne_ops.sandbox import Sandbox
from tdne_ops.storage.summary import load_run_summary

# Each is [labels, properties]. A schema change empties the server's query plan cache, so `clear`
# keeps these, which nearly every test would create again.
COMMON_CONSTRAINTS = [[["Node"], ["id"]], [["TdneJob"], ["name"]]]


class DatabaseDump(NamedTuple):
    nodes: dict  # element id -> (labels, properties)
    relationships: dict  # element id -> [type, source element id, target element id, properties]
    index_names: set


@dataclass
class DatabaseFixture:
    server: Sandbox
    database: Database

    def query(self, query, **parameters):
        """Run `query` in a write transaction, and return its rows as tuples."""
        return [tuple(row.values()) for row in self.database.write(query, **parameters)]

    def query_value(self, query, **parameters):
        """Return the value of a query that has one row and one column."""
        [(value,)] = self.query(query, **parameters)
        return value

    def clear(self):
        """Delete all data, indexes and constraints, except COMMON_CONSTRAINTS."""
        self.drop_constraints(keep=COMMON_CONSTRAINTS)
        for (name,) in self.query("""SHOW INDEXES YIELD name, type, owningConstraint
            WHERE type <> 'LOOKUP' AND owningConstraint IS NULL RETURN name"""):
            self.query(f"DROP INDEX {quote_name(name)}")
        while self.query_value("MATCH ()-[r]->() WITH r LIMIT 50000 DELETE r RETURN count(*)"):
            pass
        while self.query_value("MATCH (n) WITH n LIMIT 20000 DELETE n RETURN count(*)"):
            pass

    def load_edges(self, edges, label="Node", relationship_type="LINK", key="id", constraint=True):
        """Load a DataFrame of edges. `constraint=False` then drops every constraint."""
        load_edges(self.database, edges, label, relationship_type, key)
        if not constraint:
            self.drop_constraints()

    def drop_constraints(self, keep=()):
        """Drop each constraint whose [labels, properties] is not in `keep`."""
        for name, *schema in self.query("SHOW CONSTRAINTS YIELD name, labelsOrTypes, properties"):
            if schema not in keep:
                self.query(f"DROP CONSTRAINT {quote_name(name)}")

    def build_job(self, **settings):
        """Build a job that creates no vector index unless `settings` enables it."""
        return Job.from_mapping({"vector_indexes": False, **settings})

    def run_job(self, **settings):
        """Run all stages, and return the summary as a dict."""
        return run_job(self.build_job(**settings), self.server.connection).to_dict()

    def extract_run(self, **settings):
        """Run the extract stage, and return the new run."""
        return run_extract(self.build_job(**settings), self.server.connection)

    def prepare_run(self, **settings):
        """Run extract, embed and predict, and return the run."""
        run = self.extract_run(**settings)
        run_embed(run)
        run_predict(run)
        return run

    def write_run(self, run, **options):
        """Call `run_write` with `options`, and return the summary as a dict."""
        run_write(run, self.server.connection, **options)
        return load_run_summary(run).to_dict()

    def publish_run(self, **settings):
        """Run all stages except report, the slowest on a small graph. Return the summary."""
        return self.write_run(self.prepare_run(**settings))

    def read_vectors(self, property_name="tdne_features"):
        """Return the vectors in `property_name` by the nodes' `id`."""
        vector = f"n.{quote_name(property_name)}"
        rows = self.query(f"MATCH (n) WHERE {vector} IS NOT NULL RETURN n.id, {vector}")
        return {key: np.array(values) for key, values in rows}

    def read_links(self, relationship_type="TDNE_PREDICTED"):
        """Return the (source id, target id) of each predicted link, ordered by rank."""
        pattern = f"(a)-[r:{quote_name(relationship_type)}]->(b)"
        return self.query(f"MATCH {pattern} RETURN a.id, b.id ORDER BY r.rank")

    def dump(self, include_managed=True):
        """Return the whole database. `include_managed=False` omits names that start with tdne."""

        def is_included(name):
            return include_managed or not name.lower().startswith("tdne")

        node_rows = self.query("MATCH (n) RETURN elementId(n), labels(n), properties(n)")
        nodes = {
            element_id: (labels, {key: values[key] for key in filter(is_included, values)})
            for element_id, labels, values in node_rows
            if all(map(is_included, labels))
        }
        relationship_rows = self.query(
            "MATCH (a)-[r]->(b) "
            "RETURN elementId(r), type(r), elementId(a), elementId(b), properties(r)"
        )
        relationships = {
            element_id: [relationship_type, *fields]
            for element_id, relationship_type, *fields in relationship_rows
            if is_included(relationship_type)
        }
        index_names = {name for (name,) in self.query("SHOW INDEXES YIELD name")}
        return DatabaseDump(nodes, relationships, set(filter(is_included, index_names)))
