"""Run directories and model files: all that passes between stages, runs and releases."""
