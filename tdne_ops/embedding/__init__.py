"""Role vectors, feature vectors and scoring vectors, computed from the CP decomposition."""
