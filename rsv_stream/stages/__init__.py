"""The pipeline's stages, which join corpus, method and store with Dask. Internal."""
