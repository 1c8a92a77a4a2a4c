"""A run's layout in Zarr. Internal: the stored form, in docs/store.md, is what is public."""
