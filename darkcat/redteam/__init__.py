"""Attacking the reviewers: cases, variants, targets and scoring."""
