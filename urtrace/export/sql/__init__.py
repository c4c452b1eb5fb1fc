"""SQL over a trace's tables."""
