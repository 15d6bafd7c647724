"""The ranker: a multilayer perceptron (MLP) that scores candidate links by their features."""
