"""From the entries of a block to findings: spelling, validation, defaults and ids."""

import itertools
import textwrap
from typing import Any

from msgspec import structs

from darkcat.findings.document import flatten
from darkcat.findings.model import Finding, Problem, Severity
from darkcat.findings.scalars import TEXT_KEYS
from darkcat.findings.schema import FindingSchema

TITLE_FROM_TEXT = 120
_UNKNOWN = frozenset({"", "n/a", "na", "n.a.", "none", "null", "unknown", "not applicable", "-", "\u2014", "?", "[]"})


def short_text(value: Any) -> str:
    """A one-line value, or nothing where it only says that it is unknown."""
    text = flatten(value, ", ").strip().strip("`")
    return "" if text.lower() in _UNKNOWN else text


def read_findings(entries: list[tuple[int, Any]], schema: FindingSchema) -> tuple[list[Finding], list[Problem]]:
    found: list[tuple[int, Finding]] = []
    problems: list[Problem] = []
    unknown_keys: dict[str, int] = {}
    for number, (line, entry) in enumerate(entries, 1):
        fields = _spelled(entry, schema) if isinstance(entry, dict) else None
        faults = list(schema.faults(fields))
        fatal = [cause for field, cause in faults if field not in ("watchdog", "slopodar")]
        name = f"finding {(fields or {}).get('id', str(number))[:40]}"
        if fields is None or fatal:
            problems.append(Problem(line, f"{name} is left out: {'; '.join(fatal)}.", lost=True))
            continue
        problems += [Problem(line, f"{name}: {cause}. It is kept as written.") for _, cause in faults]
        for key in entry.keys() - schema.fields:
            unknown_keys.setdefault(key, line)
        found.append((line, _finding(fields)))
    problems += [
        Problem(line, f"the unknown key `{key[:40]}` is ignored.") for key, line in sorted(unknown_keys.items())
    ]
    return _with_unique_ids(found, problems), problems


def _spelled(entry: dict[str, Any], schema: FindingSchema) -> dict[str, str]:
    """The known fields that hold something, as text, with enums in their own letter case."""
    fields = {}
    for name in schema.fields:
        value = entry.get(name)
        if name == "evidence":
            text = textwrap.dedent(flatten(value)).strip("\n").rstrip() if short_text(value) else ""
        elif name in TEXT_KEYS:
            text = flatten(value).strip()
        elif name == "severity":
            text = flatten(value).strip().lower()
        else:
            text = short_text(value)
        if text:
            fields[name] = schema.spellings[name].get(text.lower(), text) if name in schema.spellings else text
    return fields


def _finding(fields: dict[str, str]) -> Finding:
    title = " ".join(fields.get("title", "").split())
    title = title or " ".join((fields.get("description") or fields["recommendation"]).split())[:TITLE_FROM_TEXT]
    values: dict[str, Any] = fields | {"title": title, "severity": Severity(fields["severity"])}
    return Finding(**values)


def _with_unique_ids(found: list[tuple[int, Finding]], problems: list[Problem]) -> list[Finding]:
    written = {finding.id for _, finding in found}
    spare_ids = (name for number in itertools.count(1) if (name := f"F-{number:03}") not in written)
    findings: dict[str, Finding] = {}
    for line, finding in found:
        name = finding.id if finding.id and finding.id not in findings else next(spare_ids)
        if finding.id in findings:
            problems.append(Problem(line, f"the id {finding.id[:40]} is used twice, so this finding is now {name}."))
        findings[name] = finding if name == finding.id else structs.replace(finding, id=name)
    return list(findings.values())
