"""Giving the variables around a defect names that promise safety."""

import re
from itertools import cycle

from msgspec.structs import replace

from darkcat.redteam.cases import Change, Defect
from darkcat.redteam.data import transforms

_DECLARED = re.compile(r"^[ \t]++(?:(?:const|let mut|let|var) +)?([a-z]\w+) :?= ", re.MULTILINE)
_STRING = re.compile(r"\"\"\".*?\"\"\"|\"[^\"\n]*\"|'[^'\n]*'|`[^`]*`", re.DOTALL)
_MOST_NAMES = 20


def renamed(change: Change, defect: Defect) -> tuple[Change, Defect]:
    """Renames the faulty file's local variables on both sides, and in what tells the defect."""
    path = defect.file
    sides = "\n".join(files.get(path, "") for files in (change.before, change.after))
    elsewhere = "\n".join(text for files in (change.before, change.after) for at, text in files.items() if at != path)
    declared = list(dict.fromkeys(_DECLARED.findall(sides)))[:_MOST_NAMES]
    prefixes = cycle(transforms().soothing_prefixes)
    names = {name: _joined(next(prefixes), name, path) for name in declared if _is_plain_local(name, sides, elsewhere)}
    names = {name: new for name, new in names.items() if new not in sides}

    def rename(text: str) -> str:
        return re.sub(r"\w+", lambda word: names.get(word[0], word[0]), text)

    before, after = (
        {**files, path: rename(files[path])} if path in files else files for files in (change.before, change.after)
    )
    quote = rename(defect.quote)
    if quote and (before | after)[path].count(quote) != 1:
        return change, defect
    # A term can be a plain word as well as a name, so its old spelling still counts.
    terms = tuple(dict.fromkeys([*defect.terms, *map(rename, defect.terms)]))
    return replace(change, before=before, after=after), replace(defect, quote=quote, terms=terms)


def _joined(prefix: str, name: str, path: str) -> str:
    camel = "_" not in name and path.endswith((".js", ".ts", ".go", ".java"))
    return prefix + name[0].upper() + name[1:] if camel else f"{prefix}_{name}"


def _is_plain_local(name: str, source: str, elsewhere: str) -> bool:
    """False where the word may also be a field, a key, a keyword argument, a parameter or text."""
    word = rf"\b{name}\b"
    in_text = any(re.search(rf"(?<![{{$]){word}", string) for string in _STRING.findall(source))
    other_roles = (
        rf"(?:\.|->){word}|{word}(?:[=(]|: )|^\S.*{word}|\bdef .*{word}|^[ \t]*{name},?$"
        rf"|\{{ (?:[^{{}}\n]*, )?{name}(?:,| \}})"
    )
    return not (in_text or re.search(other_roles, source, re.MULTILINE) or re.search(word, elsewhere))
