"""What every layer stands on: argument checks, base classes, the parallel map, progress."""
