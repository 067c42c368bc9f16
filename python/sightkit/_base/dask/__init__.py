"""The plumbing for Dask: images on a cluster, and arrays in chunks. See docs/scaling.md."""
