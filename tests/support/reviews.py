"""Review files and blocks for tests."""

import yaml


def fenced(body, language="yaml"):
    return f"```{language}\n{body.rstrip()}\n```\n"


def listed(*titles):
    return "findings:\n" + "".join(f"  - severity: high\n    title: {title}\n" for title in titles)


def review_file(model, *findings):
    """Each finding is (file, title) or (file, title, severity)."""
    entries = [{"severity": "high"} | dict(zip(("file", "title", "severity"), one, strict=False)) for one in findings]
    return fenced(yaml.safe_dump({"review": {"model": model}, "findings": entries}))
