"""Link prediction on a property graph, its evaluation, and what a run stores about it."""

from collections import Counter

import numpy as np
import pytest

from tdne_ops import TDNEError
from tdne_ops.backends.factory import open_cpu_backend
from tdne_ops.link_prediction.predictor import LinkPredictor
from tdne_ops.pipeline.evaluation import evaluate_job
from tdne_ops.storage.metadata import PredictMetadata
from tdne_ops.storage.models import load_link_model
from tdne_ops.storage.schemas import LINKS_TABLE
from tdne_ops.storage.snapshot import load_edges, load_snapshot
from tests.support.graphs import build_edge_frame, build_karate_graph, generate_communities

LINK_LABELS = """MATCH (source)-[:TDNE_PREDICTED]->(target)
    RETURN DISTINCT labels(source)[0] + '>' + labels(target)[0]"""


@pytest.fixture
def film_db(db):
    """Person-KNOWS-Person and Person-SAW-Film. LIKED joins 90% of the pairs that SAW does."""
    db.load_edges(generate_communities(60), "Person", "KNOWS")
    db.query("UNWIND range(100, 159) AS id CREATE (:Film {id: id})")
    saw_edges = generate_communities(60, seed=1)
    liked_edges = saw_edges.sample(frac=0.9, random_state=0)
    for relationship_type, edges in {"SAW": saw_edges, "LIKED": liked_edges}.items():
        db.query(
            f"""UNWIND $pairs AS pair
            MATCH (person:Person {{id: pair[0]}}), (film:Film {{id: pair[1] + 100}})
            CREATE (person)-[:{relationship_type}]->(film)""",
            pairs=edges.to_numpy().tolist(),
        )
    return db


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"top_k": 40}, {"Person>Person", "Person>Film"}),
        ({"top_n": 3000, "orientation": "undirected"}, {"Person>Person", "Person>Film"}),
        ({"top_n": 50, "target_labels": "Film"}, {"Person>Film"}),
        ({"top_n": 50, "source_labels": "Film", "orientation": "undirected"}, {"Film>Person"}),
        ({"top_n": 50, "target_labels": "Film", "links": "reconstructed"}, {"Person>Film"}),
    ],
)
def test_links_join_only_allowed_label_pairs(film_db, settings, expected):
    summary = film_db.publish_run(**settings)
    assert {labels for (labels,) in film_db.query(LINK_LABELS)} == expected
    assert summary["links_created"] == settings.get("top_n", 60 * 40)


def test_source_labels_without_edges_raise_error(film_db):
    with pytest.raises(TDNEError, match="No relationship to predict"):
        film_db.run_job(source_labels="Film")


def test_target_type_is_predicted_from_other_types(film_db):
    missing = film_db.query("MATCH (a)-[:SAW]->(b) WHERE NOT (a)-[:LIKED]->(b) RETURN a.id, b.id")
    film_db.run_job(target_relationship_type="LIKED", top_n=len(missing))
    assert len(set(film_db.read_links()) & set(missing)) >= 0.9 * len(missing) > 0
    reason = film_db.query_value("MATCH ()-[r {rank: 1}]->() RETURN r.reason")
    assert reason.startswith("already joined by another type")


def test_run_stores_relationship_types(film_db):
    edges = load_edges(film_db.extract_run())
    expected = dict(film_db.query("MATCH ()-[r]->() RETURN type(r), count(*)"))
    assert expected.keys() == {"KNOWS", "SAW", "LIKED"}
    assert Counter(edges.type_names[type_id] for type_id in edges.type_id) == expected


def test_stored_link_model_reproduces_links_without_training(film_db, monkeypatch, subtests):
    settings = {"target_relationship_type": "LIKED", "top_n": 50}
    trained_run = film_db.prepare_run(**settings)
    assert not film_db.write_run(trained_run)["cached"]

    def fail_training(*arguments):
        pytest.fail("The ranker was trained again.")

    monkeypatch.setattr("tdne_ops.link_prediction.training.train_ranker", fail_training)
    cached_run = film_db.prepare_run(**settings)
    assert cached_run.read_metadata(PredictMetadata).cached
    expected = trained_run.read_table(LINKS_TABLE)
    assert len(expected) == 50
    for name, run in {"trained": trained_run, "cached": cached_run}.items():
        with subtests.test(name), open_cpu_backend(1) as backend:
            model = load_link_model(run)
            assert model.ranker is not None
            predictor = LinkPredictor(
                load_snapshot(run), run.job.prediction, run.job.random_state, backend, model
            )
            assert predictor.predict().to_arrow() == expected


def test_link_has_probability_reason_and_via(db):
    db.load_edges(generate_communities())
    db.run_job(top_n=6000, threshold=0.05)
    links = db.query("""
        MATCH (a)-[r:TDNE_PREDICTED]->(b)
        RETURN r.probability, r.reason, r.via, [(a)-[:LINK]-(c)-[:LINK]-(b) | toString(c.id)]""")
    assert 0 < len(links) < 6000
    for probability, reason, via, common_neighbors in links:
        assert 0.05 <= probability < 1
        assert via
        if common_neighbors:
            assert f"{len(set(common_neighbors))} common" in reason
            assert set(via) <= set(common_neighbors)
        else:
            assert "three steps" in reason


@pytest.mark.parametrize("orientation", ["natural", "undirected"])
def test_rejected_link_is_not_predicted_again(db, orientation):
    db.load_edges(build_karate_graph())
    assert "too few edges" in db.publish_run(orientation=orientation)["note"]
    rejected, *remaining = db.read_links()
    db.query("MATCH (a)-[{rank: 1}]->(b) CREATE (a)-[:TDNE_REJECTED]->(b)")
    db.publish_run(orientation=orientation)
    assert db.read_links()[:-1] == remaining
    assert rejected not in db.read_links()


def test_confirmed_link_count_counts_predictions_that_became_edges(db):
    db.load_edges(build_karate_graph())
    assert "confirmed_link_count" not in db.publish_run()
    db.load_edges(build_edge_frame([*db.read_links()[:3], (-1, 0)]))
    summary = db.run_job()
    assert (summary["confirmed_link_count"], summary["previous_link_count"]) == (3, 7)
    summary = db.publish_run()
    assert summary["cached"]
    assert (summary["confirmed_link_count"], summary["previous_link_count"]) == (0, 8)


@pytest.mark.parametrize(
    ("previous_settings", "settings"),
    [
        ({"target_relationship_type": "LIKED"}, {"target_relationship_type": "SAW"}),
        ({"relationship_types": ["LIKED"]}, {}),
        ({}, {"orientation": "undirected"}),
    ],
)
def test_confirmed_link_count_is_omitted_after_change_of_target_edges(
    film_db, previous_settings, settings
):
    film_db.publish_run(**previous_settings)
    metadata = film_db.prepare_run(**settings).read_metadata(PredictMetadata)
    assert metadata.confirmed_link_count is None


def test_evaluation_splits_randomly_or_by_time_and_writes_nothing(db, tmp_path):
    """The latest tenth of the edges is random, so it cannot be predicted."""
    edges, rng = generate_communities(), np.random.default_rng(0)
    late_edges = build_edge_frame(rng.integers(400, size=(len(edges) // 9 + 5, 2)).tolist())
    db.load_edges(edges.assign(weight=edges.index))
    db.load_edges(late_edges.assign(weight=late_edges.index + len(edges)))
    db.query("MATCH ()-[r]->() SET r.since = date('2020-01-01') + duration({days: r.weight})")
    before = db.dump()
    by_random_fold, by_number, by_date = (
        evaluate_job(db.build_job(), db.server.connection, time_property).evaluation
        for time_property in (None, "weight", "since")
    )
    assert by_random_fold.tdne.recall > 0.4
    assert by_number.tdne.recall < 0.1
    assert by_date == by_number
    assert db.dump() == before
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("settings", [{"node_id_property": "id"}, {"orientation": "undirected"}])
def test_random_labels_change_neither_links_nor_metrics(db, settings):
    db.load_edges(generate_communities(200))
    untagged_run = db.prepare_run(**settings)
    for tag_index, has_tag in enumerate(np.random.default_rng(0).random((12, 200)) < 0.3):
        keys = np.flatnonzero(has_tag).tolist()
        db.query(f"MATCH (n:Node) WHERE n.id IN $keys SET n:Tag{tag_index}", keys=keys)
    tagged_run = db.prepare_run(**settings)
    expected = untagged_run.read_metadata(PredictMetadata).evaluation
    assert expected.held_out_count > 0
    assert tagged_run.read_metadata(PredictMetadata).evaluation == expected
    assert tagged_run.read_table(LINKS_TABLE) == untagged_run.read_table(LINKS_TABLE)
