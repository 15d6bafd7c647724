"""The five stages. Each reads the files of a run directory and adds its own."""
