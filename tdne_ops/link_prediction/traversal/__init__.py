"""Bounded graph traversal from one source node. Features and candidates both build on it."""
