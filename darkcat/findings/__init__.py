"""Findings, reviews and the taxonomies, and reading them from a reply."""
