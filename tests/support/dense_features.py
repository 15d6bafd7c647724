"""Dense float64 reference implementations of every ranker feature.

A pair feature is a matrix indexed by (source, target), and a node feature is a vector. The
constants are repeated here on purpose, so that a change to one fails a test.
"""

import numpy as np

from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.link_prediction.features.factors import fit_ranker_factors


def build_pattern(matrix):
    """Return 1 for each stored entry of a sparse matrix, including explicit zeros."""
    entries = matrix.tocoo()
    pattern = np.zeros(matrix.shape)
    pattern[entries.row, entries.col] = 1
    return pattern


def drop_diagonal(matrix):
    return matrix * (1 - np.eye(len(matrix)))


def normalize_rows(matrix):
    norms = np.linalg.norm(matrix, axis=1, keepdims=True)
    return matrix / np.where(norms > 0, norms, 1)


class DenseGraph:
    """The dense equivalent of `NeighborLists`."""

    def __init__(self, dataset, max_fanout):
        weights = dataset.graph.with_compressed_weights().adjacency
        unit = np.abs(weights.data).mean() or 1
        directed_weights = drop_diagonal(np.arcsinh(weights.toarray() / unit))
        self.weights = directed_weights + directed_weights.T
        self.edges = drop_diagonal(build_pattern(weights))
        self.target_edges = build_pattern(dataset.target_edges.adjacency)
        self.neighbors = np.maximum(self.edges, self.edges.T)
        self.degree = self.neighbors.sum(axis=1)
        self.out_degree = self.edges.sum(axis=1)
        self.in_degree = self.edges.sum(axis=0)
        self.scale = np.maximum(self.degree, 1) ** -0.5
        self.out_scale = np.maximum(self.out_degree, 1) ** -0.5
        self.in_scale = np.maximum(self.in_degree, 1) ** -0.5
        self.max_fanout = max_fanout
        # `neighbors`, with each row limited to its `max_fanout` nodes of highest degree.
        self.truncated = np.zeros_like(self.neighbors)
        for node in range(len(self.degree)):
            self.truncated[node, self.list_neighbors(node)[:max_fanout]] = 1

    def list_neighbors(self, node):
        neighbors = np.flatnonzero(self.neighbors[node]).tolist()
        return sorted(neighbors, key=lambda neighbor: (-self.degree[neighbor], neighbor))


def compute_two_hop_scores(graph):
    def sum_paths(first_hop, second_hop, middle_weight=1):
        return drop_diagonal(first_hop * middle_weight @ (second_hop * graph.truncated))

    def compute_squared_cosine(counts, scale):
        return (counts * np.outer(scale, scale)) ** 2

    both, forward, backward = graph.neighbors, graph.edges, graph.edges.T
    inverse_degree = graph.scale**2
    return {
        "common_neighbors": sum_paths(both, both),
        "resource_allocation": sum_paths(both, both, inverse_degree),
        "sqrt_resource_allocation": sum_paths(both, both, graph.scale),
        "weighted_common_neighbors": sum_paths(graph.weights, graph.weights, graph.scale),
        "forward_resource_allocation": sum_paths(forward, forward, inverse_degree),
        "backward_resource_allocation": sum_paths(backward, backward, inverse_degree),
        "successor_resource_allocation": sum_paths(forward, backward, inverse_degree),
        "predecessor_resource_allocation": sum_paths(backward, forward, inverse_degree),
        "squared_out_cosine": compute_squared_cosine(sum_paths(forward, backward), graph.out_scale),
        "squared_in_cosine": compute_squared_cosine(sum_paths(backward, forward), graph.in_scale),
        "squared_cosine": compute_squared_cosine(sum_paths(both, both), graph.scale),
    }


def build_similarity_matrix(table):
    """Return the similar nodes that a `NodeFeatureTable` lists, as a dense matrix.

    Rounding decides between equally similar nodes, so the reference takes this selection as
    given. test_nodes.py verifies that it is a valid top k.
    """
    node_count = len(table.similar_nodes)
    matrix = np.zeros((node_count, node_count))
    np.add.at(matrix, (np.arange(node_count)[:, None], table.similar_nodes), table.similarities)
    return matrix


def compute_traversal_scores(graph, similarity, beam_width):
    """Return all columns of `path_scores`, and a mask of the sources whose beams are unambiguous.

    A beam is ambiguous if the best excluded value ties with the worst included one.
    """
    scores = compute_two_hop_scores(graph)
    is_visited = (graph.neighbors + scores["common_neighbors"]) > 0
    is_unambiguous = np.ones(len(is_visited), bool)

    def expand_beam(values, hop_weights):
        beam = np.zeros_like(values)
        for source, row in enumerate(values):
            order = np.argsort(-row)
            beam[source, order[:beam_width]] = row[order[:beam_width]]
            if beam_width < len(row) and row[order[beam_width]] > 0:
                gap = 1 - row[order[beam_width]] / row[order[beam_width - 1]]
                is_unambiguous[source] &= gap > 1e-5
        is_visited[drop_diagonal(beam @ graph.truncated) > 0] = True
        return drop_diagonal(beam @ (graph.truncated * hop_weights))

    def expand_sparse_beam(path_scores):
        is_sparse = is_visited.sum(axis=1, keepdims=True) < min(256, graph.max_fanout)
        values = path_scores * graph.scale * (1 - graph.neighbors) * is_sparse
        return expand_beam(values, graph.scale)

    three_hops = expand_beam(scores["sqrt_resource_allocation"] * graph.scale, graph.scale)
    scores["beam_three_hop_paths"] = three_hops
    scores["user_based_score"] = expand_beam(scores["squared_out_cosine"], graph.edges)
    scores["beam_four_hop_paths"] = expand_sparse_beam(three_hops)
    scores["beam_five_hop_paths"] = expand_sparse_beam(scores["beam_four_hop_paths"])
    scores["item_based_score"] = drop_diagonal(graph.edges @ similarity)
    return scores, is_unambiguous


def compute_neighborhood_features(graph, similarity):
    def average(values, members):
        return (values * members).sum(axis=1) / np.maximum(members.sum(axis=1), 1)

    scores = compute_two_hop_scores(graph)
    triangles, allocation = scores["common_neighbors"], scores["resource_allocation"]
    return {
        "clustering": average(triangles, graph.neighbors) * graph.scale**2,
        "mean_resource_allocation": average(allocation, graph.neighbors),
        "max_open_resource_allocation": (allocation * (1 - graph.neighbors)).max(axis=1),
        "triangle_edge_fraction": average(triangles > 0, graph.neighbors),
        "similarity_sum": np.sqrt(similarity).sum(axis=1),
        "neighbor_log_degree": average(np.log1p(graph.degree), graph.neighbors),
        "successor_log_in_degree": average(np.log1p(graph.in_degree), graph.edges),
        "predecessor_log_out_degree": average(np.log1p(graph.out_degree), graph.edges.T),
        "mean_weight": average(graph.weights, graph.neighbors),
        "two_hop_reach": np.count_nonzero(graph.neighbors + triangles, axis=1),
    }


def compute_degree_features(graph):
    return {
        "degree": graph.degree,
        "out_degree": graph.out_degree,
        "in_degree": graph.in_degree,
        "inverse_sqrt_degree": graph.scale,
        "inverse_sqrt_out_degree": graph.out_scale,
        "inverse_sqrt_in_degree": graph.in_scale,
        "reciprocal_degree": (graph.edges * graph.edges.T).sum(axis=1),
        "type_out_degree": graph.target_edges.sum(axis=1),
        "type_in_degree": graph.target_edges.sum(axis=0),
    }


def compute_centrality_features(graph):
    degree = np.maximum(graph.degree, 1)
    pageranks, levels = [np.ones(len(degree))], [np.zeros(len(degree))]
    cores = [graph.degree > 1]
    for _ in range(8):
        pageranks.append(0.15 + 0.85 * graph.neighbors @ (pageranks[-1] / degree))
        cores.append(cores[-1] & (graph.neighbors @ cores[-1] > 1))
        level_sum = graph.neighbors @ levels[-1]
        levels.append((level_sum + graph.in_degree - graph.out_degree) / (degree + 0.1))
    transition = graph.neighbors / degree[:, None]
    return {
        "local_pagerank": pageranks[2] / degree,
        "local_smoothed_log_degree": np.linalg.matrix_power(transition, 2) @ np.log(degree),
        "pagerank": pageranks[8] / degree,
        "smoothed_log_degree": np.linalg.matrix_power(transition, 8) @ np.log(degree),
        "core_degree": cores[8] * (graph.neighbors @ cores[7]),
        "level": np.exp(np.clip(levels[8], -5, 5)),
        "neighbor_level": np.exp(np.clip(transition @ levels[7], -5, 5)),
    }


def compute_factor_features(graph, factors):
    """Return the pair features and the node features of the `CPFactors`."""
    source = factors.source.astype(np.float64)
    target = factors.target.astype(np.float64)
    slices = np.einsum("ur,kr,vr->kuv", source, factors.step, target)
    unit_source, unit_target = normalize_rows(source), normalize_rows(target)
    neighborhood = normalize_rows(graph.neighbors * graph.scale @ unit_target)
    weighted_source = source * factors.step[0]
    pair_features = {
        "normalized_first_slice": unit_source * factors.step[0] @ unit_target.T,
        "backward_first_slice": slices[0].T,
        "cosine_as_sources": unit_source @ unit_source.T,
        "cosine_as_targets": unit_target @ unit_target.T,
        "first_slice_rank_8": weighted_source[:, :8] @ target[:, :8].T,
        "first_slice_rank_24": weighted_source[:, :24] @ target[:, :24].T,
        "neighborhood_to_target_cosine": neighborhood @ unit_target.T,
        "neighborhood_to_source_cosine": unit_target @ neighborhood.T,
        "neighborhood_cosine": neighborhood @ neighborhood.T,
        "tensor_slice_1": slices[0],
        "tensor_slice_2": slices[1],
        "tensor_slice_3": slices[2],
    }
    node_features = {
        "factor_norm_product": np.linalg.norm(source, axis=1) * np.linalg.norm(target, axis=1),
        "self_loop_score": slices[0].diagonal(),
    }
    return pair_features, node_features


def compute_path_features(graph, scores, node_features):
    # Each is indexed by (target, neighbor of the target).
    neighbors = graph.truncated
    predecessors = graph.truncated * graph.edges.T
    successors = graph.truncated * graph.edges

    def compute_max(terms, members):
        return (terms[:, None, :] * members).max(axis=2)

    scale = graph.scale
    three_hops = scores["sqrt_resource_allocation"] * scale
    cosine = np.sqrt(scores["squared_cosine"])
    out_cosine = np.sqrt(scores["squared_out_cosine"])
    in_cosine = np.sqrt(scores["squared_in_cosine"])
    common = graph.neighbors * scale  # nonzero for the source's neighbors
    exclusivity = 1 / (node_features["max_open_resource_allocation"] + 0.2)
    return {
        "three_hop_paths": three_hops @ neighbors.T,
        "incoming_three_hop_paths": three_hops @ predecessors.T,
        "three_hop_resource_allocation": scores["resource_allocation"] * scale**2 @ neighbors.T,
        "four_hop_paths": scores["beam_three_hop_paths"] * scale @ neighbors.T,
        "five_hop_paths": scores["beam_four_hop_paths"] * scale @ neighbors.T,
        "local_community_links": scores["common_neighbors"] * common * scale @ neighbors.T,
        "two_hop_neighbor_count": (scores["common_neighbors"] > 0) @ neighbors.T,
        "neighbor_squared_cosine_sum": cosine**2 @ neighbors.T,
        "neighbor_cosine_max": compute_max(cosine, neighbors),
        "predecessor_squared_cosine_sum": out_cosine**2 @ predecessors.T,
        "predecessor_cosine_sum": out_cosine @ predecessors.T,
        "predecessor_squared_cosine_norm": np.sqrt(out_cosine**4 @ predecessors.T),
        "predecessor_cosine_max": compute_max(out_cosine, predecessors),
        "successor_squared_cosine_sum": in_cosine**2 @ successors.T,
        "successor_cosine_max": compute_max(in_cosine, successors),
        "common_neighbor_clustering": common * node_features["clustering"] @ neighbors.T,
        "common_neighbor_exclusivity": common * exclusivity @ neighbors.T,
        "common_neighbor_max_weight": compute_max(common, neighbors),
        "neighbor_normalized_cosine_sum": cosine * scale @ neighbors.T,
        "three_hop_paths_max": compute_max(three_hops, neighbors),
    }


def compute_reference_features(index, seed=0):
    """Return every feature of a `CandidateIndex` by name, and the unambiguous sources' mask."""
    graph = DenseGraph(index.dataset, index.limits.max_fanout)
    similarity = build_similarity_matrix(index.node_features)
    factors = fit_ranker_factors(index.dataset.graph, index.limits.rank, seed, CpuBackend())
    features, node_features = compute_factor_features(graph, factors)
    node_features |= compute_neighborhood_features(graph, similarity)
    node_features |= compute_degree_features(graph)
    node_features |= compute_centrality_features(graph)

    scores, is_unambiguous = compute_traversal_scores(graph, similarity, index.limits.beam_width)
    features |= scores | compute_path_features(graph, scores, node_features)
    path_names = "common_neighbors", "three_hop_paths", "four_hop_paths"
    missing_lengths = sum(features[name] == 0 for name in path_names)
    features |= {
        "similar_squared_cosine": scores["squared_cosine"] @ similarity.T,
        "similar_three_hop_paths": scores["beam_three_hop_paths"] @ similarity.T,
        "similar_successors": graph.edges @ similarity.T,
        "backward_edge": 2 * graph.edges.T,
        "forward_edge": graph.edges,
        "missing_path_lengths": np.where(scores["common_neighbors"] > 0, 0, missing_lengths),
    }
    for name, values in node_features.items():
        features[f"source_{name}"], features[f"target_{name}"] = np.meshgrid(
            values, values, indexing="ij"
        )
    return features, is_unambiguous
