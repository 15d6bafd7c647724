"""The estimator's inputs, its scikit-learn conventions and its saved form."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from tdne_ops import TDNE, TDNEError
from tdne_ops.link_prediction import tasks
from tdne_ops.storage.model_metadata import ModelParameters
from tests.support.graphs import build_edge_frame, build_karate_graph, generate_communities

KARATE = build_karate_graph()
MIXED_KEYS = [
    ["007", "7", "NA", "null"],
    [2**63 - 1, 2**63 - 2, 1, 0],
    [2**63 - 1, 2**63 - 2, 1.5, 0],
    [1, "1", (1, 2), 2.5],
    [(0, 0), (0, 1), (1, (2, 3)), (1, 1)],
]


@pytest.fixture
def training_seeds(monkeypatch):
    """The seed of each ranker training that runs during the test."""
    seeds, train_on_dataset = [], tasks.train_on_dataset

    def record_training(dataset, seed, backend):
        seeds.append(seed)
        return train_on_dataset(dataset, seed, backend)

    monkeypatch.setattr(tasks, "train_on_dataset", record_training)
    return seeds


@pytest.mark.parametrize("directed", [True, False])
def test_all_input_types_give_identical_vectors(directed):
    edges = KARATE.assign(weight=np.arange(78.0) + 1)
    graph_type = nx.DiGraph if directed else nx.Graph
    graph = nx.from_pandas_edgelist(edges, edge_attr=True, create_using=graph_type)
    original = edges.copy()
    expected = TDNE(directed=directed).fit(edges)
    for other_input in (graph, nx.to_scipy_sparse_array(graph, range(34))):
        model = TDNE(directed=directed).fit(other_input)
        assert list(model.nodes_) == list(range(34))
        np.testing.assert_array_equal(model.embedding_, expected.embedding_)
        np.testing.assert_array_equal(model.features_, expected.features_)
    pd.testing.assert_frame_equal(edges, original)


@pytest.mark.parametrize("keys", MIXED_KEYS)
def test_keys_round_trip_through_fit_and_save(keys, tmp_path):
    model = TDNE().fit(nx.path_graph(keys, nx.DiGraph))
    model.save(tmp_path / "model")
    loaded = TDNE.load(tmp_path / "model")
    assert set(model.nodes_) == set(keys)
    assert list(loaded.nodes_) == list(model.nodes_)
    assert set(loaded.reconstruct(12).source) == set(keys)


@pytest.mark.parametrize("method", ["weighted", "paper"])
def test_loaded_model_gives_same_results(method, tmp_path):
    model = TDNE(n_steps=2, rank=4, method=method, directed=False).fit(KARATE)
    model.save(tmp_path / "model.npz")
    loaded = TDNE.load(tmp_path / "model.npz")
    assert (loaded.get_params(), loaded.fit_) == (model.get_params(), model.fit_)
    np.testing.assert_array_equal(loaded.features_, model.features_)
    pd.testing.assert_frame_equal(loaded.predict_links(50), model.predict_links(50))
    pd.testing.assert_frame_equal(loaded.reconstruct(50), model.reconstruct(50))
    assert [path.name for path in tmp_path.iterdir()] == ["model.npz"]


def test_model_file_stores_every_parameter_except_client():
    assert ModelParameters.model_fields.keys() == TDNE().get_params().keys() - {"client"}


def test_ranker_is_trained_on_first_prediction_and_saved(training_seeds, tmp_path):
    model = TDNE().fit(generate_communities(node_count=60))
    model.save(tmp_path / "untrained.npz")
    assert training_seeds == []
    links = model.predict_links(30)
    model.predict_links(top_k=2)
    model.save(tmp_path / "trained.npz")
    loaded_links = TDNE.load(tmp_path / "trained.npz").predict_links(30)
    assert training_seeds == [0]
    assert links.probability.notna().all()
    pd.testing.assert_frame_equal(loaded_links, links, check_exact=True)


def test_new_seed_or_new_fit_trains_again(training_seeds):
    model = TDNE().fit(KARATE)
    model.predict_links()
    model.set_params(random_state=5).predict_links()
    model.fit(KARATE[1:]).predict_links()
    assert training_seeds == [0, 5, 5]


def test_labels_constrain_links_and_are_saved(tmp_path):
    graph = nx.davis_southern_women_graph()
    women = set(graph.graph["top"])
    labels = ["Woman" if key in women else "Event" for key in graph]
    nodes = pd.DataFrame({"node": [*graph, "isolated"], "label": [*labels, "Event"]})
    TDNE().fit(graph, nodes=nodes).save(tmp_path / "model.npz")
    model = TDNE.load(tmp_path / "model.npz")
    assert np.isfinite(model.to_frame().loc["isolated"]).all()

    def count_links_within_label(links):
        return (links.source.isin(women) == links.target.isin(women)).sum()

    links = model.predict_links(40)
    assert (len(links), count_links_within_label(links)) == (40, 0)
    assert count_links_within_label(TDNE().fit(graph).predict_links(40)) > 0


def test_load_rejects_newer_or_truncated_file(tmp_path):
    path = tmp_path / "model.npz"
    TDNE().fit(KARATE).save(path)
    with np.load(path, allow_pickle=False) as file:
        arrays = dict(file)
    header = json.loads(arrays["header"].tobytes()) | {"format": 99}
    np.savez(path, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    with pytest.raises(TDNEError, match="format 99"):
        TDNE.load(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(TDNEError, match=r"not a \w+ TDNE model"):
        TDNE.load(path)


def test_most_similar_ranks_by_cosine_of_features():
    model = TDNE().fit(generate_communities())
    neighbors, table = model.most_similar(45, top_k=5), model.to_frame()
    features = table.filter(like="feature_")
    similarities = features @ features.loc[45]
    assert list(neighbors.node) == list(similarities.drop(45).nlargest(5).index)
    assert set(neighbors.node // 20) == {2}
    assert table.shape == (400, 134)
    with pytest.raises(TDNEError, match=r"no node '45'\. The keys are like 0"):
        model.most_similar("45")


def test_clone_is_unfitted_and_keeps_parameters():
    model = clone(TDNE(rank=5).fit(KARATE))
    assert model.get_params()["rank"] == 5
    for call in (lambda: model.embedding_, model.predict_links, lambda: TDNE().fit(KARATE, model)):
        with pytest.raises(NotFittedError, match="Call fit"):
            call()
    assert model.set_params(n_steps=2).fit(KARATE).embedding_.shape == (34, 4)
    assert model.features_.shape == (34, 5)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"rank": 0}, "rank cannot be 0"),
        ({"n_steps": 1000}, "less than or equal to 32"),
        ({"method": "papers"}, "'weighted' or 'paper'"),
        ({"directed": "false"}, "True or False"),
        ({"n_jobs": 0}, "n_jobs cannot be 0"),
    ],
)
def test_invalid_parameter_raises_with_cause(parameters, message):
    with pytest.raises(TDNEError, match=message):
        TDNE(**parameters).fit(KARATE)


def test_default_limit_is_at_least_one_link():
    assert len(TDNE().fit(build_edge_frame([(0, 1), (1, 2), (2, 3)])).predict_links()) == 1
