"""Small link prediction datasets that reach every branch of a traversal."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.config.prediction import PredictionSettings
from tdne_ops.graph.converters import build_snapshot
from tdne_ops.link_prediction.candidates.generator import CandidateGenerator
from tdne_ops.link_prediction.candidates.index import build_candidate_index
from tdne_ops.link_prediction.dataset import LinkDataset
from tdne_ops.link_prediction.traversal.limits import SearchLimits

NODE_COUNT = 90
CORE_SIZE = 50
HUB = 7
ISOLATED_NODE = NODE_COUNT - 1

# The rank exceeds 24, so that the truncated factor scores differ from the full one.
WIDE_LIMITS = replace(SearchLimits.for_node_count(NODE_COUNT), beam_width=NODE_COUNT, rank=28)
NARROW_LIMITS = replace(
    WIDE_LIMITS, max_fanout=12, beam_width=4, candidate_count=3, popular_target_count=10
)

CASES = {
    "directed": {},
    "undirected": {"directed": False},
    "weighted": {"weighted": True},
    "context": {"weighted": True, "has_context": True},
    "undirected_context": {"directed": False, "weighted": True, "has_context": True},
    "truncated": {"weighted": True, "has_context": True, "limits": NARROW_LIMITS},
    "undirected_truncated": {"directed": False, "limits": NARROW_LIMITS},
}


def generate_edges():
    """Return a random core with a hub, self-loops and parallel edges, and a tree attached to it."""
    rng = np.random.default_rng(0)
    core = rng.integers(CORE_SIZE, size=(220, 2))
    hub = [(HUB, node) for node in range(0, CORE_SIZE, 2)]
    reciprocal = core[:30, ::-1]
    tree = [
        rng.permutation([node, node - rng.integers(1, 4)])
        for node in range(CORE_SIZE, ISOLATED_NODE)
    ]
    edges = pd.DataFrame(
        np.vstack([core, hub, reciprocal, tree, [(3, 3), (60, 60)]]), columns=["source", "target"]
    )
    edges["weight"] = rng.choice([1.0, 0.5, 3.0, 0.0, -2.0], len(edges))
    edges["relationship_type"] = rng.choice(["PREDICTED", "CONTEXT"], len(edges), p=[0.7, 0.3])
    return edges


def build_dataset(directed=True, weighted=False, has_context=False):
    edges = generate_edges()
    if not weighted:
        edges = edges.drop(columns="weight")
    snapshot = build_snapshot(edges, directed, pd.DataFrame({"node": range(NODE_COUNT)}))
    settings = PredictionSettings(target_relationship_type="PREDICTED" if has_context else None)
    return LinkDataset.from_snapshot(snapshot, settings)


@cache
def get_index(case):
    """Return the `CandidateIndex` of one of `CASES`. Tests share it, and must not modify it."""
    options = dict(CASES[case])
    limits = options.pop("limits", WIDE_LIMITS)
    return build_candidate_index(build_dataset(**options), 0, CpuBackend(), limits)


def compute_features(index, sources, targets):
    """Return the feature matrix of pairs that are sorted by source."""
    generator = CandidateGenerator(index, CpuBackend())
    blocks = generator.score_pairs(np.copy, sources.astype(np.int32), targets.astype(np.int32))
    return np.vstack([block.score for block in blocks])
