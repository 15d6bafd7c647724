"""Link prediction: a bounded traversal generates candidate pairs, and an MLP ranks them."""
