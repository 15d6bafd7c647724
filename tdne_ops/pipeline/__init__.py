"""The stages of a job, and the commands that operate on its runs and published results."""
