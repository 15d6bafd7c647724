"""Seeded test graphs, as DataFrames with the columns source, target and optionally weight."""

import os
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st

from tests.support.tools import ROOT

GRAPHS_DIRECTORY = Path(os.environ.get("TDNE_GRAPHS", ROOT.parent / "shared" / "graphs"))
INTRA_COMMUNITY_PROBABILITY = 0.9


def build_edge_frame(edges):
    """Convert (source, target) or (source, target, weight) tuples to a DataFrame."""
    edges = list(edges)
    return pd.DataFrame(edges, columns=["source", "target", "weight"][: len(edges[0])])


def build_karate_graph():
    """Return Zachary's karate club: 34 nodes and 78 edges, each with source < target."""
    return build_edge_frame(nx.karate_club_graph().edges())


def generate_communities(node_count=400, community_size=20, degree=8, seed=0):
    """Generate a directed graph with 90% of its edges inside `key // community_size`."""
    rng = np.random.default_rng(seed)
    edge_count = node_count * degree
    source = rng.integers(node_count, size=edge_count)
    community_start = source // community_size * community_size
    community_target = community_start + rng.integers(community_size, size=edge_count)
    is_intra_community = rng.random(edge_count) < INTRA_COMMUNITY_PROBABILITY
    random_target = rng.integers(node_count, size=edge_count)
    target = np.where(is_intra_community, community_target, random_target)
    edges = pd.DataFrame({"source": source, "target": target}).drop_duplicates()
    return edges[edges.source != edges.target].reset_index(drop=True)


def load_public_graph(name):
    """Read a graph from GRAPHS_DIRECTORY, or skip the test if it is missing."""
    path = GRAPHS_DIRECTORY / name / "edges.csv.gz"
    if not path.exists():
        pytest.skip(f"{path} does not exist")
    return pd.read_csv(path).drop(columns="time", errors="ignore")


def list_pairs(table):
    """Return the (source, target) of each row."""
    return list(zip(table["source"], table["target"], strict=True))


def small_graphs(weights=None, node_count=12):
    """Hypothesis strategy: 1 to 40 edges, with self-loops, duplicates, sinks and components."""
    keys = st.integers(0, node_count - 1)
    if weights is None:
        weights = st.sampled_from([1.0, 0.5, 3.0, 0.0, -2.0])
    return st.lists(st.tuples(keys, keys, weights), min_size=1, max_size=40).map(build_edge_frame)
