"""Candidate generation: the pairs that the ranker scores, with their features."""
