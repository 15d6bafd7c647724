"""CP decomposition of the implicit tensor of k-step transition matrices."""
