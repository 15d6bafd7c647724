import networkx as nx
import numpy as np
import pytest

from tdne_ops.backends.factory import open_cpu_backend
from tdne_ops.graph.converters import build_snapshot
from tdne_ops.link_prediction.baselines import rank_by_adamic_adar, rank_by_degree_product
from tdne_ops.link_prediction.candidates.generator import CandidateGenerator
from tdne_ops.link_prediction.candidates.index import build_candidate_index
from tdne_ops.link_prediction.dataset import LinkDataset

GRAPH = nx.karate_club_graph()


def run_adamic_adar(index, backend):
    return rank_by_adamic_adar(CandidateGenerator(index, backend), index.sources, 40, 3)


def run_degree_product(index, backend):
    return rank_by_degree_product(index, index.sources, 40, 3, backend)


@pytest.mark.parametrize(
    ("run_baseline", "reference"),
    [(run_adamic_adar, nx.adamic_adar_index), (run_degree_product, nx.preferential_attachment)],
)
def test_baseline_matches_networkx(run_baseline, reference):
    scores = np.zeros((34, 34))
    for source, target, score in reference(GRAPH):
        scores[source, target] = scores[target, source] = score
    dataset = LinkDataset.from_snapshot(build_snapshot(GRAPH, directed=False))
    with open_cpu_backend(1) as backend:
        overall, by_source = run_baseline(build_candidate_index(dataset, 0, backend), backend)

    np.testing.assert_allclose(overall.score, np.sort(scores, axis=None)[::-1][:40], rtol=1e-5)
    top_by_source = np.sort(np.sort(scores)[:, -3:], axis=None)[::-1]
    np.testing.assert_allclose(by_source.score, top_by_source[top_by_source > 0], rtol=1e-5)
    for pairs in (overall, by_source):
        np.testing.assert_allclose(pairs.score, scores[pairs.source, pairs.target], rtol=1e-5)
