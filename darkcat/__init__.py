"""Code review by three model families, gated on their agreement."""
