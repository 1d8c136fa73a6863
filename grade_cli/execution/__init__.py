"""Where work runs: worker processes, a Dask cluster, or the shards of a job array."""
