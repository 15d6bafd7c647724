"""Graphs as typed tables and as sparse matrices."""
