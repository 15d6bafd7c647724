"""Readers and writers of users' files: edge lists, node lists and result tables."""
