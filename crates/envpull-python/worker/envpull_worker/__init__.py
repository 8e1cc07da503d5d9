"""The Python half of a worker. It needs Python 3.6, NumPy, and nothing else."""
