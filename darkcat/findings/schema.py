"""The findings JSON Schema, with the taxonomy's ids filled in."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any

import fastjsonschema

from darkcat.findings.model import NO_CATEGORY, Severity
from darkcat.findings.taxonomy import Taxonomy
from darkcat.resources import instruction


def findings_schema(taxonomy: Taxonomy) -> dict[str, Any]:
    schema: dict[str, Any] = json.loads(instruction("findings.schema.json"))
    fields = schema["definitions"]["finding"]["properties"]
    fields["severity"]["enum"] = [severity.value for severity in reversed(Severity)]
    for name, entries in (("watchdog", taxonomy.watchdog), ("slopodar", taxonomy.slopodar)):
        fields[name]["enum"] = list(dict.fromkeys([*(entry.id for entry in entries), NO_CATEGORY]))
    return schema


class FindingSchema:
    def __init__(self, taxonomy: Taxonomy) -> None:
        self._schema = findings_schema(taxonomy)["definitions"]["finding"]
        self._check = fastjsonschema.compile(self._schema)
        self.fields = self._schema["properties"].keys()
        self.spellings = {
            name: {value.lower(): value for value in field["enum"]}
            for name, field in self._schema["properties"].items()
            if "enum" in field
        }

    def faults(self, entry: object) -> Iterator[tuple[str, str]]:
        """Each fault as its field (empty for the whole entry) and its cause."""
        try:
            self._check(entry)
        except fastjsonschema.JsonSchemaValueException:
            # The compiled check is quick but stops at the first fault. jsonschema is slow, and names them all.
            from jsonschema import Draft7Validator

            for error in Draft7Validator(self._schema).iter_errors(entry):
                field = "".join(map(str, error.path))
                yield field, _cause(str(error.validator), field, error.instance, error.validator_value)


def _cause(keyword: str, field: str, value: object, wanted: Any) -> str:
    if keyword == "enum":
        return f"{field} `{str(value)[:60]}` is not one of {', '.join(wanted)}"
    if keyword == "required":
        return f"it has no {' or '.join(wanted)}"
    if keyword == "anyOf":
        return "it has no title or description"
    return "it is not a mapping of keys to values"


@cache
def finding_schema(taxonomy: Taxonomy) -> FindingSchema:
    return FindingSchema(taxonomy)
