"""Plots, with matplotlib. Each returns a Figure that pyplot knows nothing of."""
