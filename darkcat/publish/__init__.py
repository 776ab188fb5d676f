"""Posting a result to a pull or merge request."""
