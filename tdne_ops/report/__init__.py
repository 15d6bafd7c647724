"""The presentation of a run: quality checks, a self-contained HTML page, and terminal text."""
