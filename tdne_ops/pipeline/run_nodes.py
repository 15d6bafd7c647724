"""Load the references from a run's nodes to the database's."""

from tdne_ops.neo4j.database import Database
from tdne_ops.neo4j.identity import relocate_nodes
from tdne_ops.neo4j.nodes import NodeReferences
from tdne_ops.neo4j.projection import GraphProjection
from tdne_ops.storage.metadata import ExtractMetadata
from tdne_ops.storage.run import Run
from tdne_ops.storage.schemas import NODES_TABLE
from tdne_ops.storage.snapshot import load_edges


def load_node_references(run: Run) -> NodeReferences:
    """Return the nodes as `run` read them."""
    metadata = run.read_metadata(ExtractMetadata)
    projection = GraphProjection.from_metadata(metadata.projection)
    return NodeReferences(run.read_table(NODES_TABLE), metadata.label_sets, projection)


def load_relocated_nodes(run: Run, database: Database) -> NodeReferences:
    """Return the nodes of `run` with the element ids and labels that they have now."""
    return relocate_nodes(database, load_node_references(run), lambda: load_edges(run))
