"""Small synthetic models and run directories, built with no fit and no database."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa

from tdne_ops.config.job import Job
from tdne_ops.decomposition.factors import CPFactors
from tdne_ops.decomposition.warm_start import WarmStartParameters, WarmStartState
from tdne_ops.embedding.model import EmbeddingModel
from tdne_ops.graph.tables import EdgeTable
from tdne_ops.link_prediction.calibration import Calibrator
from tdne_ops.link_prediction.features.schema import FeatureGroup, FeatureSchema
from tdne_ops.link_prediction.model import LinkModel
from tdne_ops.link_prediction.predicted_links import PredictedLinks
from tdne_ops.link_prediction.ranker.mlp import MLP
from tdne_ops.link_prediction.ranker.model import Ranker
from tdne_ops.storage.metadata import ExtractMetadata, PredictMetadata, ProjectionMetadata
from tdne_ops.storage.metrics import EvaluationMetadata, LinkMetricsMetadata, RunMetrics
from tdne_ops.storage.models import save_embedding_model, save_link_model
from tdne_ops.storage.snapshot import save_snapshot
from tdne_ops.storage.summary import RunSummary
from tests.support.tools import ROOT

FORMAT_1_DIRECTORY = ROOT / "tests" / "fixtures" / "format_1"
RUN_ID = "20270101T000000000000Z-abcdef"
NODE_COUNT = 6


def generate_matrix(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng(seed).uniform(0, 9, shape).astype(dtype)


def build_edges():
    """Return a cycle with every optional column."""
    source = np.arange(NODE_COUNT, dtype=np.int32)
    return EdgeTable(
        source=source,
        target=np.roll(source, 1),
        weight=source - 1.5,
        type_id=source % 2,
        type_names=("KNOWS", "LIKES"),
        timestamp=np.where(source == 0, np.nan, source * 1e12),
    )


def build_embedding_model(node_count=NODE_COUNT):
    """Return a model of rank 2 in which no two arrays are equal."""
    parameters = WarmStartParameters(
        step_factor=generate_matrix(3, 2, dtype=float, seed=1).tolist(),
        explained_variance=0.25,
        total_degree=12.0,
        min_component_norm=0.1,
        method="weighted",
        n_steps=3,
        random_state=7,
        rank=2,
        basis_dimension=4,
        directed=True,
    )
    return EmbeddingModel(
        method="weighted",
        factors=CPFactors(
            source=generate_matrix(node_count, 2, seed=2),
            target=generate_matrix(node_count, 2, seed=3),
            step=generate_matrix(3, 2, dtype=float, seed=4),
        ),
        role_vectors=generate_matrix(node_count, 6, seed=5),
        feature_vectors=generate_matrix(node_count, 4, seed=6),
        explained_variance=1 / 3,
        iteration_count=5,
        warm_start=WarmStartState(
            target_factor=generate_matrix(node_count, 2, dtype=np.uint16, seed=7),
            feature_basis=generate_matrix(node_count, 4, dtype=np.uint16, seed=8),
            degrees=generate_matrix(node_count, 2, dtype=float, seed=9),
            parameters=parameters,
        ),
    )


def build_link_model():
    schema = FeatureSchema((FeatureGroup("paths", ("a", "b")), FeatureGroup("nodes", ("c",))))
    network = MLP(
        hidden_weights=generate_matrix(6, 4, seed=1),
        hidden_biases=generate_matrix(4, seed=2),
        output_weights=generate_matrix(4, seed=3),
        output_bias=generate_matrix(1, seed=4),
    )
    calibrator = Calibrator(
        knots=np.array([0.5]),
        coefficients=np.array([-1.0, 0.3, 0.7]),
        logit_offset=-2 / 3,
        score_shifts=np.array([[0.0, 1.0], [0.1, 0.2]]),
    )
    return LinkModel(schema, Ranker(generate_matrix(3), network), calibrator)


def build_evaluation(precision=0.5, held_out_count=1000, baseline_precision=0.1, **fields):
    """Return a perfectly calibrated evaluation, unless `fields` has another calibration."""
    values = {
        "held_out_count": held_out_count,
        "calibration": [(precision, precision)] * 10,
        "tdne": LinkMetricsMetadata(precision=precision, recall=0.6),
        "adamic_adar": LinkMetricsMetadata(precision=baseline_precision, recall=0.4),
        "degree_product": LinkMetricsMetadata(precision=0.0, recall=0.2),
    }
    return EvaluationMetadata(**values | fields)


def build_metrics(**fields):
    values = {
        "run_id": RUN_ID,
        "node_count": 1000,
        "relationship_count": 10_000,
        "rank": 8,
        "iteration_count": 3,
        "explained_variance": 0.5,
        "link_count": 1200,
        "evaluation": build_evaluation(),
        "seconds": {"extract": 1.0, "embed": 2.0, "predict": 3.0},
    }
    return RunMetrics(**values | fields)


def build_summary(**fields):
    """Return the summary of a written run that passes every quality check."""
    values = {"job": "nightly", "path": "/runs/nightly", "dry_run": False, "links_created": 1200}
    return RunSummary(**dict(build_metrics()) | values | fields)


def create_run(store, job=None, age=timedelta(0), database_id="id", database_address="address"):
    """Create a run that has only a manifest, and whose id says that it is `age` old."""
    run = store.create_run(job or Job(), database_id=database_id, database_address=database_address)
    dated_run = store.get_run(f"{datetime.now(UTC) - age:%Y%m%dT%H%M%S%f}Z-{run.id[-6:]}")
    run.path.rename(dated_run.path)
    return dated_run


def create_predicted_run(store, job=None):
    """Create a run that has finished extract, embed and predict. Its keys start with key-."""
    run = create_run(store, job)
    ids = np.arange(NODE_COUNT)
    keys = [f"key-{index}" for index in ids]
    node_table = pa.table(
        {
            "id": ids,
            "element_id": [f"4:0:{index}" for index in ids],
            "key": keys,
            "identity_relationship_id": ids,
            "identity_neighbor_id": ids,
            "label_set_id": (ids % 2).astype(np.int32),
            "name": keys,
            "seed": (100 - ids).astype(np.uint64),
        }
    )
    edges = build_edges()
    save_snapshot(run, node_table, edges, edges.reverse().take(slice(2)))
    projection = ProjectionMetadata(
        labels=None, relationship_types=edges.type_names, id_property="id", unique_keys={}
    )
    extract = ExtractMetadata(
        node_count=NODE_COUNT,
        relationship_count=len(edges),
        label_sets=[["Person"], ["Movie", "Old"]],
        type_names=edges.type_names,
        projection=projection,
        previous_run_id=None,
        has_predecessor=False,
        read_at=1000,
        observed_read_at=0,
        fingerprint="fingerprint",
        history=[build_metrics()],
        seconds=1.0,
    )
    run.write_metadata(extract)
    run.write_metadata(save_embedding_model(run, build_embedding_model()))
    links = PredictedLinks(edges.target[:2], edges.source[:2], np.ones(2), None, None, None)
    run.write_table("links", links.to_arrow())
    save_link_model(run, build_link_model())
    run.write_metadata(PredictMetadata(link_count=2, evaluation=build_evaluation()))
    return run


def assert_deep_equal(actual, expected):
    """Compare dataclasses and named tuples by field, and arrays by dtype, shape and value."""
    assert type(actual) is type(expected)
    field_names = getattr(expected, "_fields", None) or getattr(
        expected, "__dataclass_fields__", ()
    )
    if isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(actual, expected, strict=True)
    elif field_names:
        for name in field_names:
            assert_deep_equal(getattr(actual, name), getattr(expected, name))
    elif hasattr(expected, "identical"):
        assert actual.identical(expected)
    else:
        assert actual == expected
