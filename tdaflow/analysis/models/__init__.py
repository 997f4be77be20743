"""Models on kernel matrices, which need not fit in memory."""
