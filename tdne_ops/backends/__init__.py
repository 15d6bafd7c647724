"""Array operations and task execution, on the threads of this process or on a Dask cluster."""
