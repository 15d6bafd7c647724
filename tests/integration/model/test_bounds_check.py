"""Run every kernel with bounds checking. Without it, an invalid index silently corrupts memory.

The test runs this file as a script, because Numba must compile the kernels again.
"""

import os
import subprocess
import sys
from dataclasses import replace
from importlib import import_module
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from numba.extending import is_jitted

import tdne_ops
from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.config.prediction import PredictionSettings
from tdne_ops.graph import reordering
from tdne_ops.graph.converters import build_snapshot
from tdne_ops.kernels.cache import list_source_files
from tdne_ops.kernels.selection import select_top_k
from tdne_ops.link_prediction import training
from tdne_ops.link_prediction.predictor import LinkPredictor
from tdne_ops.link_prediction.ranker import distillation
from tdne_ops.link_prediction.ranker.adam import fit_mlp
from tdne_ops.link_prediction.traversal import limits, search, two_hops
from tests.support.graphs import build_edge_frame, generate_communities
from tests.support.tools import ROOT

NODE_COUNT = 200
SUCCESS_MESSAGE = "All kernels ran with bounds checking."


def test_kernels_stay_within_array_bounds(tmp_path):
    environment = os.environ | {
        "NUMBA_BOUNDSCHECK": "1",
        "NUMBA_OPT": "0",  # compilation takes most of the time
        "NUMBA_CACHE_DIR": str(tmp_path),  # the lowered thresholds are compiled into the kernels
        "PYTHONPATH": str(ROOT),
    }
    result = subprocess.run(
        [sys.executable, __file__], env=environment, capture_output=True, text=True, timeout=600
    )
    assert result.returncode == 0, result.stderr
    assert SUCCESS_MESSAGE in result.stdout


def fit_mlp_briefly(inputs, targets, sample_weights, options, rng):
    """Take only a few steps, because unoptimized code is slow."""
    return fit_mlp(inputs, targets, sample_weights, replace(options, step_count=10), rng)


def lower_thresholds():
    """Make `NODE_COUNT` nodes reach the branches for large graphs, and shorten the training."""
    overrides = [
        (reordering, "MIN_REORDERED_NODES", NODE_COUNT // 2),
        (two_hops, "MAX_CACHED_NODE_COUNT", NODE_COUNT // 2),
        (search, "MAX_CACHED_NODE_COUNT", NODE_COUNT // 2),
        (limits, "MAX_FANOUT", limits.MIN_FANOUT),
        (training, "OPTIONS", replace(training.OPTIONS, target_held_out_count=400)),
        (distillation, "fit_mlp", fit_mlp_briefly),
    ]
    for module, name, value in overrides:
        patch.object(module, name, value).start()  # raises if the constant was renamed


def build_tables():
    """Return edges and nodes with a hub, self-loops, a long path, two types and two labels.

    The first and the last node are isolated, so that empty rows lie at both ends of the arrays.
    """
    rng = np.random.default_rng(0)
    core_size = NODE_COUNT - 20
    hub = [(0, node) for node in range(core_size // 2)]
    path = [(node, node + 1) for node in range(core_size - 1, NODE_COUNT - 3)]
    special_edges = build_edge_frame([*hub, *path, (5, 5), (NODE_COUNT - 3, NODE_COUNT - 3)])
    edges = 1 + pd.concat([generate_communities(core_size), special_edges], ignore_index=True)
    edges["weight"] = rng.choice([1.0, 3.0, 0.0, -2.0], len(edges))
    edges["relationship_type"] = rng.choice(["PREDICTED", "CONTEXT"], len(edges), p=[0.9, 0.1])
    nodes = pd.DataFrame({"node": range(NODE_COUNT), "label": rng.choice(["A", "B"], NODE_COUNT)})
    return edges, nodes


def run_trained_workloads():
    edges, nodes = build_tables()
    # Rank 87 uses every vector width of the sparse product: 64 + 16 + 4 + 3.
    model = tdne_ops.TDNE(rank=87, n_jobs=1).fit(edges, nodes=nodes)
    assert len(model.reconstruct(top_n=50)) == 50
    assert model.predict_links(top_k=3)["probability"].notna().all()

    settings = PredictionSettings(target_relationship_type="PREDICTED", top_n=3000)
    predictor = LinkPredictor(build_snapshot(edges, False, nodes), settings, 0, CpuBackend())
    links, evaluation = predictor.predict_and_evaluate()
    assert len(links) == 3000
    assert evaluation.is_trained


def run_degenerate_workloads():
    """In a clique, a traversal fills every slot of its workspace."""
    clique = [(source, target) for source in range(5) for target in range(5)]
    for edges in [(0, 0)], [(0, 1)], clique:
        for directed in True, False:
            model = tdne_ops.TDNE(directed=directed, n_jobs=1).fit(build_edge_frame(edges))
            model.predict_links(top_k=1000)
            model.reconstruct(top_n=100)


def list_kernels():
    """Return the package's kernels by name, except those that their callers inline."""
    kernels = {}
    for path in list_source_files():
        module_name = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        module = import_module(module_name.removesuffix(".__init__"))
        for value in vars(module).values():
            if is_jitted(value) and value.targetoptions.get("inline") != "always":
                kernels[f"{value.__module__}.{value.__name__}"] = value
    return kernels


def run_all_kernels():
    lower_thresholds()
    run_trained_workloads()
    run_degenerate_workloads()

    kernels = list_kernels()
    assert select_top_k in kernels.values()
    unused_names = [name for name, kernel in kernels.items() if not kernel.signatures]
    assert not unused_names, f"No workload of this test calls {unused_names}"
    # Verify that bounds checking is active. The view's base keeps the access harmless otherwise.
    with pytest.raises(IndexError):
        select_top_k(np.ones(8, np.float32)[:4], 5, np.zeros(1, np.uint32), 1)
    print(SUCCESS_MESSAGE)


if __name__ == "__main__":
    run_all_kernels()
