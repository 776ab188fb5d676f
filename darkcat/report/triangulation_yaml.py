"""YAML that loads to exactly its data, yet drives neither a terminal nor a CI runner."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import yaml

from darkcat.errors import DarkcatError
from darkcat.findings.files import exported_reviews
from darkcat.report.escape import log_safe
from darkcat.stored import write_whole
from darkcat.text import visible

_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_UNFOLDED = 10**9


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    # Only double quotes allow the escapes that `yaml_document` writes.
    needs_escapes = "\n" in text or "##" in text or text.startswith("::") or visible(text) != text
    text = text.encode(errors="replace").decode()
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style='"' if needs_escapes else None)


_Dumper.add_representer(str, _text)


def yaml_document(data: object) -> str:
    text = yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=_UNFOLDED)
    text = _NOT_ASCII.sub(lambda found: found[0] if visible(found[0]) == found[0] else rf"\U{ord(found[0]):08X}", text)
    return log_safe(text, bracket=r"\x5B")


def write_export(folder: Path, documents: Mapping[str, object], inputs: Sequence[Path]) -> None:
    """An earlier export in the folder is replaced whole, so that none of its reviews is taken for one of these."""
    if folder.exists() and not folder.is_dir():
        raise DarkcatError(f"{folder} is a file. Give --out a folder.")
    earlier = exported_reviews(folder)
    if not earlier and (foreign := next(filter(Path.exists, map(folder.joinpath, documents)), None)):
        raise DarkcatError(f"The export would overwrite {foreign}, which no export wrote. Give --out another folder.")
    stale = [path for path in earlier if path.name not in documents]
    replaced = {path.resolve() for path in [*stale, *map(folder.joinpath, documents)]}
    for path in inputs:
        if path.resolve() in replaced:
            raise DarkcatError(f"The export would overwrite the review {path}. Give --out another folder.")
    for name, document in documents.items():
        write_whole(folder / name, yaml_document(document))
    for path in stale:
        path.unlink()
