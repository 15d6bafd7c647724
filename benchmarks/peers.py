"""Embed a graph with another library: peers.py METHOD ADJACENCY.npz SEED VECTORS.npy

This script runs in the peers' own environment, so it cannot import `tdne_ops` or `benchmarks`. It
prints the elapsed seconds and the peak memory in megabytes.
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
import scipy.sparse as sp

DIMENSION = 128
GRAREP_STEP_COUNT = 6
WARM_UP_NODE_COUNT = 200


def embed_laplacian_eigenmaps(adjacency: sp.csr_matrix, seed: int) -> np.ndarray:
    from sklearn.manifold import spectral_embedding

    return spectral_embedding(
        adjacency, n_components=DIMENSION, eigen_solver="lobpcg", eigen_tol=1e-4, random_state=seed
    )


def embed_grarep(adjacency: sp.csr_matrix, seed_count: int) -> np.ndarray:
    """Return the vectors for each seed below `seed_count`: the matrix powers take minutes."""
    from nodevectors import GraRep
    from sklearn.decomposition import TruncatedSVD
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.preprocessing import FunctionTransformer

    step_dimension = DIMENSION // GRAREP_STEP_COUNT
    densifier = FunctionTransformer(lambda power: power.toarray())  # the powers are nearly dense
    svds = [
        TruncatedSVD(step_dimension, n_iter=10, random_state=seed) for seed in range(seed_count)
    ]
    embedder = make_pipeline(densifier, make_union(*svds))
    model = GraRep(step_dimension, GRAREP_STEP_COUNT, embedder, list, False)
    vectors_by_step = [np.hsplit(vectors, seed_count) for vectors in model.fit_transform(adjacency)]
    return np.concatenate(vectors_by_step, axis=2)


def embed_node2vec(adjacency: sp.csr_matrix, seed: int) -> np.ndarray:
    from pecanpy.pecanpy import FirstOrderUnweighted

    model = FirstOrderUnweighted(p=1, q=1, workers=os.cpu_count(), random_state=seed)
    model.set_node_ids([str(node) for node in range(adjacency.shape[0])])
    model.indptr = adjacency.indptr.astype(np.uint32)
    model.indices = adjacency.indices.astype(np.uint32)
    model.data = adjacency.data.astype(np.float32)
    return model.embed(dim=DIMENSION, num_walks=80, walk_length=10, window_size=10)


def embed_prone(adjacency: sp.csr_matrix, seed: int) -> np.ndarray:
    from nodevectors import ProNE

    return ProNE(DIMENSION, verbose=False).fit_transform(adjacency)


METHODS = {
    "laplacian_eigenmaps": embed_laplacian_eigenmaps,
    "grarep": embed_grarep,
    "node2vec": embed_node2vec,
    "prone": embed_prone,
}


def main(method_name: str, adjacency_path: str, seed: str, vectors_path: str) -> None:
    embed_graph = METHODS[method_name]
    adjacency = sp.csr_matrix(sp.load_npz(adjacency_path))
    complete_graph = sp.csr_matrix(1 - np.eye(WARM_UP_NODE_COUNT))
    embed_graph(complete_graph, 1)  # imports and JIT compilation are not timed
    start_time = time.perf_counter()
    vectors = embed_graph(adjacency, int(seed))
    seconds = time.perf_counter() - start_time
    peak_kibibytes = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    print(seconds, peak_kibibytes * 1024 / 1e6)
    np.save(vectors_path, vectors)


if __name__ == "__main__":
    main(*sys.argv[1:])
