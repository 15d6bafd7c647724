"""The job and its settings, with their validation."""
