"""`--scheduler`: trials on the workers of a Dask cluster. Only the launching process writes the store."""
