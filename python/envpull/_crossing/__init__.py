"""What crosses between a caller and a worker. Both run this code, so it keeps to Python 3.6."""
