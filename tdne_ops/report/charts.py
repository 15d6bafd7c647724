"""The report's plots, as PNG data URLs. None contains text from the graph: the page has that."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from io import BytesIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

BLUE, ORANGE, GRAY = "#0072b2", "#e69f00", "#999999"
LABEL_COLORS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#6b4c9a")
MAX_PLOTTED_COMPONENTS = 128


def plot_calibration(deciles: Sequence[tuple[float, float]]) -> str:
    """Plot a reliability diagram from pairs of mean probability and observed frequency."""
    axes = _create_axes("predicted probability", "observed frequency")
    upper_limit = min(1.1 * np.max(deciles) + 0.01, 1.02)
    axes.plot([0, upper_limit], [0, upper_limit], "--", color=GRAY)
    axes.plot(*np.transpose(deciles), "o", color=BLUE)
    return _encode_figure(axes)


def plot_feature_projection(feature_vectors: np.ndarray, node_colors: list[str]) -> str:
    """Plot the nodes on the first two principal components of their feature vectors."""
    centered = feature_vectors - feature_vectors.mean(axis=0)
    centered = np.pad(centered, ((0, 0), (0, 1)))  # one-dimensional vectors need a second axis
    _, eigenvectors = np.linalg.eigh(centered.T @ centered)
    x, y = (centered @ eigenvectors[:, [-1, -2]]).T
    axes = _create_axes("", "")
    marker_size = np.clip(6000 / len(feature_vectors), 4, 40)
    axes.scatter(x, y, s=marker_size, c=node_colors, alpha=0.7, linewidths=0)
    axes.set_position((0.01, 0.01, 0.98, 0.98))
    axes.set_axis_off()
    return _encode_figure(axes)


def plot_step_factor(step_factor: np.ndarray) -> str:
    """Plot each component's weight at each step, divided by its weight of largest magnitude."""
    step_count, rank = step_factor.shape
    peaks = step_factor[np.abs(step_factor).argmax(axis=0), np.arange(rank)]
    profiles = (step_factor / np.where(peaks, peaks, 1))[:, :MAX_PLOTTED_COMPONENTS]
    opacity = max(1 / profiles.shape[1] ** 0.5, 0.15)
    axes = _create_axes("step", "relative weight", has_integer_x=True)
    axes.plot(np.arange(1, step_count + 1), profiles, ".-", color=BLUE, alpha=opacity)
    return _encode_figure(axes)


def plot_role_norms(role_vectors: np.ndarray) -> str:
    """Plot the norm of each role at each step, relative to the largest of that role."""
    source_norms, target_norms = np.linalg.norm(role_vectors, axis=0).reshape(2, -1)
    steps = np.arange(1, len(source_norms) + 1)
    axes = _create_axes("step", "relative norm", has_integer_x=True)
    for label, norms, offset, color in (
        ("source role", source_norms, -0.2, BLUE),
        ("target role", target_norms, 0.2, ORANGE),
    ):
        axes.bar(steps + offset, norms / (norms.max() or 1), 0.38, color=color, label=label)
    axes.set_ylim(0, 1.2)
    _add_legend(axes)
    return _encode_figure(axes)


def plot_trend(series: Mapping[str, Sequence[float | None]], as_percent: bool = False) -> str:
    """Plot one or two series with a value for each run, oldest first. None leaves a gap."""
    axes = _create_axes("runs before this one", "", has_integer_x=True)
    for (label, values), color in zip(series.items(), (BLUE, GRAY), strict=False):
        run_ages = np.arange(len(values))[::-1]
        axes.plot(run_ages, np.array(values, float), "o-", markersize=4, color=color, label=label)
    axes.invert_xaxis()
    axes.set_ylim(0, 1.25 * axes.get_ylim()[1])
    axes.yaxis.set_major_formatter(PercentFormatter(1) if as_percent else "{x:,.0f}")
    _add_legend(axes)
    return _encode_figure(axes)


def _create_axes(x_label: str, y_label: str, has_integer_x: bool = False) -> Axes:
    figure = Figure(figsize=(5, 3.2))
    axes = figure.add_axes((0.18, 0.16, 0.79, 0.8), xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    if has_integer_x:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return axes


def _add_legend(axes: Axes) -> None:
    axes.legend(ncols=2, frameon=False, loc="upper center", borderaxespad=0)


def _encode_figure(axes: Axes) -> str:
    assert isinstance(axes.figure, Figure)
    buffer = BytesIO()
    axes.figure.savefig(buffer, format="png", dpi=150, pil_kwargs={"compress_level": 3})
    return "data:image/png;base64," + b64encode(buffer.getvalue()).decode()
