"""Draw the paper's Figures 3 and 4, and print Figure 4's table."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import cyclopts
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from benchmarks.common import read_graph, run_peer
from tdne_ops import TDNE
from tdne_ops.backends.factory import open_cpu_backend
from tdne_ops.graph.converters import build_snapshot
from tdne_ops.graph.csr import Graph
from tdne_ops.graph.sparse import contains_entries
from tdne_ops.link_prediction.inner_product_search import InnerProductSearch
from tdne_ops.link_prediction.top_k import TopKAccumulator

CUTOFFS = np.logspace(2, 6, 13).round().astype(int)  # the values of N in precision@N
PRINTED_CUTOFFS = slice(None, None, 3)
RUN_COUNT = 5

type RankedPairs = tuple[np.ndarray, np.ndarray]  # sources and targets, by descending score


def draw_figure_3(edges: pd.DataFrame, path: Path) -> None:
    """Plot the step factor and the role vectors of the karate club."""
    model = TDNE(n_steps=6, rank=2, method="paper").fit(edges)
    step_factor = model.factors_.factors[2]
    steps = np.arange(1, model.n_steps + 1)
    figure, axes = plt.subplot_mosaic("bc;dd", figsize=(9, 6.5), layout="constrained")

    for number, component in enumerate(step_factor.T, start=1):
        axes["b"].plot(steps, component, "o-", label=f"component {number}")
    axes["b"].set(title="The step factor", xlabel="step")
    axes["b"].legend()
    axes["c"].bar(steps, np.linalg.norm(step_factor, axis=1))
    axes["c"].set(title="Its length at each step", xlabel="step")

    # The source and target roles have unrelated scales, because the factors are not normalized.
    halves = [half / np.abs(half).max() for half in np.split(model.embedding_, 2, axis=1)]
    role_names = [f"{role} {step}" for role in ("source", "target") for step in steps]
    image = axes["d"].imshow(np.hstack(halves).T, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
    axes["d"].set_xticks(range(len(model.nodes_)), model.nodes_ + 1, fontsize=8)
    axes["d"].set_yticks(range(len(role_names)), role_names)
    axes["d"].set(title="The embedding, each half scaled to its largest value", xlabel="node")
    figure.colorbar(image, pad=0.01)
    figure.savefig(path, dpi=100)


def rank_by_inner_product(vectors: np.ndarray) -> RankedPairs:
    with open_cpu_backend(None) as backend:
        accumulator = TopKAccumulator(len(vectors), top_n=CUTOFFS[-1], top_k=None)
        pairs = InnerProductSearch(vectors, vectors, backend).find_top_pairs(accumulator, np.less)
    return pairs.source, pairs.target


def build_methods(graph: Graph) -> dict[str, Callable[[int], RankedPairs]]:
    """Return, by display name, functions that rank the node pairs for a given seed."""

    def rank_with_tdne(seed: int, **settings: object) -> RankedPairs:
        model = TDNE(directed=False, random_state=seed, **settings).fit(graph.adjacency)
        pairs = model.reconstruct(CUTOFFS[-1])
        return pairs["source"].to_numpy(), pairs["target"].to_numpy()

    def rank_with_peer(method_name: str, seed: int) -> RankedPairs:
        return rank_by_inner_product(run_peer(method_name, graph.adjacency, seed).vectors)

    @cache
    def compute_grarep_vectors() -> np.ndarray:
        """One call returns the vectors of all runs."""
        return run_peer("grarep", graph.adjacency, RUN_COUNT).vectors

    return {
        "default, rank 128": rank_with_tdne,
        "default, rank 4": partial(rank_with_tdne, rank=4),
        "paper, rank 4": partial(rank_with_tdne, method="paper", rank=4),
        "product of degrees": lambda _: rank_by_inner_product(graph.adjacency.sum(1)[:, None]),
        "node2vec": partial(rank_with_peer, "node2vec"),
        "GraRep": lambda seed: rank_by_inner_product(compute_grarep_vectors()[seed]),
        "Laplacian eigenmaps": partial(rank_with_peer, "laplacian_eigenmaps"),
    }


def compute_precisions(graph: Graph, pairs: RankedPairs) -> np.ndarray:
    """Return the fraction of edges among the first N pairs, for each N in `CUTOFFS`."""
    return contains_entries(graph.adjacency, *pairs).cumsum()[CUTOFFS - 1] / CUTOFFS


def draw_figure_4(graph: Graph, path: Path) -> None:
    """Plot and print each method's reconstruction precision: mean and standard deviation."""
    figure, axes = plt.subplots(figsize=(9, 5), layout="constrained")
    print("method", *CUTOFFS[PRINTED_CUTOFFS], sep=" | ")
    for name, rank_pairs in build_methods(graph).items():
        precisions = [compute_precisions(graph, rank_pairs(seed)) for seed in range(RUN_COUNT)]
        means = np.mean(precisions, axis=0)
        deviations = np.std(precisions, axis=0)
        line_format = "k--" if name == "product of degrees" else "o-"
        (line,) = axes.plot(CUTOFFS, means, line_format, label=name, markersize=4)
        axes.fill_between(
            CUTOFFS, means - deviations, means + deviations, alpha=0.2, color=line.get_color()
        )
        printed_values = zip(means[PRINTED_CUTOFFS], deviations[PRINTED_CUTOFFS], strict=True)
        cells = [f"{mean:.3f} ± {deviation:.3f}" for mean, deviation in printed_values]
        print(name, *cells, sep=" | ", flush=True)
    axes.set(xscale="log", xlabel="N", ylabel="Precision@N", title="Reconstruction of BlogCatalog")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center")
    figure.savefig(path, dpi=100)


def main(graphs: Path, output: Path = Path("docs/images")) -> None:
    output.mkdir(exist_ok=True)
    karate_edges, _ = read_graph(graphs / "karate_gem")
    draw_figure_3(karate_edges, output / "figure-3.png")
    blogcatalog = build_snapshot(*read_graph(graphs / "blogcatalog")).graph
    draw_figure_4(blogcatalog, output / "figure-4.png")


if __name__ == "__main__":
    cyclopts.run(main)
