"""A plain NumPy version of each kernel: the tests' oracle, and the benchmarks' NumPy baseline."""
