"""The ranker's input: named features of nodes and of (source, target) pairs."""
