"""The published schema of `--format json`. `python -m tests.report.schema` writes it afresh."""

import json

import msgspec

from darkcat.result import Result
from tests.support.workspace import ROOT

PUBLISHED = ROOT / "docs" / "result.schema.json"


def result_schema():
    schema = msgspec.json.schema(Result)
    for definition in schema["$defs"].values():
        if "properties" in definition:
            # A field with a default is optional when read, but always written.
            definition["required"] = list(definition["properties"])
    return json.loads(json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema))


if __name__ == "__main__":
    PUBLISHED.write_text(json.dumps(result_schema(), indent=2) + "\n", encoding="utf-8")
