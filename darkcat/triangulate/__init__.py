"""Similarity, matching, metrics and delta: pure functions with no I/O."""
