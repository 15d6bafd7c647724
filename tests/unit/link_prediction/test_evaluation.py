import numpy as np
import pytest
import scipy.sparse as sp

from tdne_ops.link_prediction.baselines import RankedLists
from tdne_ops.link_prediction.evaluation import compute_calibration_curve, compute_metrics
from tdne_ops.link_prediction.top_k import ScoredPairs


def build_pairs(pairs):
    return ScoredPairs(*np.array(pairs).T, np.zeros(len(pairs)))


def test_metrics_match_manual_computation():
    held_out = np.zeros((30, 30))
    held_out[0, 1:21] = held_out[1, [2, 3]] = held_out[29, 0] = 1  # source 29 is not evaluated
    overall = build_pairs([(0, 1), (1, 2), (1, 5), (2, 3)])
    by_source = build_pairs([(0, 1), (0, 2), (0, 3), (0, 25), (1, 3), (2, 0)])
    metrics = compute_metrics(RankedLists(overall, by_source), sp.csr_array(held_out), np.arange(3))
    assert metrics.precision == pytest.approx(2 / 22)
    assert metrics.recall == pytest.approx((3 / 10 + 1 / 2) / 2)


def test_calibration_curve_averages_each_decile():
    curve = compute_calibration_curve(np.linspace(0.95, 0, 20), np.arange(20) < 3)
    assert len(curve) == 10
    assert curve[:3] == [[0.925, 1], [0.825, 0.5], [0.725, 0]]
