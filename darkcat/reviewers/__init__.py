"""Asking models: the prompt, the providers, dispatch, the cache and cost."""
