"""Literal values that are assigned to secret-sounding names."""

import re
from collections.abc import Iterator
from functools import lru_cache
from string import ascii_letters, digits
from typing import Literal

from darkcat.snapshot.masking_files import Syntax
from darkcat.snapshot.masking_values import (
    Span,
    is_hash_or_uuid,
    is_literal,
    is_one_token,
    is_random,
    is_strong,
    matches_at,
    mixes_letters_and_digits,
)

Kind = Literal["password", "secret", "token", "key"]

_NAME_PARTS = ("pass", "pwd", "secret", "token", "key", "auth", "credential")
_ASSIGNMENT = r"""(?x)
    (?P<name>[\w-]{3,32}+) (?:\\?["']\]?)?
    (?P<sign>
        (?:[ \t]*+:[ \t]*+&?[A-Za-z][\w.\[\]| ]{0,30}?|[ ]string|\[\d*\])?      # a type
        [ \t]++=(?!=) (?:[ (]{0,2}\r?\n[ \t+]*+(?=["'])|[ \t]*+)
      | [ \t]*+(?:[:?]=|=>|[=!]==?|:-(?![ ])|[:=])[ \t]*+
      | (?:(?<=["']),|\)?[ ](?:or|\|\||\?\?))[ ]?(?=["'])                      # a lookup's default
      | (?:(?<=["'])[ ]value=|\r?\n[ \t+-]++value:[ ])                         # a name and value pair
      | >(?=[^\s<]{1,200}+</)
      | [ \t]++
    )
    (?: (?:[bru@]|SecretStr\()? (?P<quote>\\?(?:\"\"\"|["'`]))
        (?P<quoted>(?:[^\s"'`\\]|[ ](?=\w)|\\[^\s"'nr]){4,}+) (?:\\[nr])*+ (?P=quote)
      | (?P<bare>[^\s"'`\\,;&<>|(){}\[\]]++)
    )
"""
_SUFFIX = r"(?:_?(?:\d+|value|base|base64|b64|hex|data|prod|production|live|dev|staging|old|new))?$"
_KINDS: tuple[tuple[Kind, str], ...] = (
    ("password", r"(?:password|passwd|pass_?phrase|(?:^|_|require)(?:pass|pwd))"),
    ("secret", r"(?:secret|(?:api|secret|private|access|auth|signing|encryption|master|account|subscription)_?key)"),
    ("token", r"(?:token|credentials?|(?:^|_)auth)"),
    ("key", r"(?:^|_)key"),
)
_NOT_SECRET = (
    r"(?:^|_)(?:public|pub|publishable|hashed|is|has|use|show|no|next|prev|continuation|idempotency|existing"
    r"|(?:site|cache|foreign|partition|sort|object|gpg)(?=_key)|(?:page|sync|client|request|change)(?=_token))_"
)
_CONNECTION_FIELD = r"(?i)(?:server|source|host|user|id|database|dbname|port|driver)=[^\s;&\"']*(?:; ?|&|(?<!,) )$"
_LOOK_BACK = 200


def named_secrets(text: str, lower: str, syntax: Syntax) -> Iterator[Span]:
    for part in _NAME_PARTS:
        for found in matches_at(part, _ASSIGNMENT, text, lower):
            if not _is_plainly_no_literal(found, syntax) and (span := _secret(found, syntax)):
                yield span


def _is_plainly_no_literal(found: re.Match[str], syntax: Syntax) -> bool:
    """Nearly every match in code is a variable, so this saves most of the work."""
    return bool(found["bare"]) and syntax == "code" and found["sign"] != "="


def _secret(found: re.Match[str], syntax: Syntax) -> Span | None:
    before = found.string[max(0, found.start() - _LOOK_BACK) : found.start()].rpartition("\n")[2]
    lead = before.rstrip(ascii_letters + digits + "_-")
    name = before[len(lead) :] + found["name"]
    kind = _kind(name)
    if kind is None or not _assigns(found["sign"].strip(), name, lead):
        return None
    value = _quoted_value(found, lead) if found["quoted"] else _bare_value(found, lead, syntax)
    if not value or not _suits(kind, name, value):
        return None
    start = found.start("quoted" if found["quoted"] else "bare")
    return Span(start, start + len(value), kind, kind != "key" and is_strong(value))


@lru_cache(maxsize=4096)
def _kind(name: str) -> Kind | None:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|-", "_", name).lower()
    kind = next((kind for kind, pattern in _KINDS if re.search(pattern + _SUFFIX, words)), None)
    return None if kind is None or re.search(_NOT_SECRET, words) else kind


def _assigns(sign: str, name: str, lead: str) -> bool:
    """Some signs join a name to its value in only a few places."""
    if sign == "":
        return name.startswith("--") or lead.endswith(("ENV ", "#define ")) or (lead, name) == ("", "requirepass")
    if sign == ",":
        return lead[:-1].endswith("(") and name.isupper()
    if sign.endswith(("or", "||", "??")):
        return name.isupper()
    return sign != ":" or not lead.endswith(("? ", "? '", '? "'))


def _quoted_value(found: re.Match[str], lead: str) -> str:
    """In `"password=";run();"` the quote closes a string, and what follows it is code."""
    quote = found["quote"]
    closes = (lead + found.string[found.start() : found.start("quote")]).count(quote) % 2
    return "" if closes and not is_one_token(found["quoted"]) else found["quoted"]


def _bare_value(found: re.Match[str], lead: str, syntax: Syntax) -> str:
    """Without quotes, a value in code is a variable and in prose the next word, unless much says otherwise."""
    value, sign = found["bare"], found["sign"]
    rest = found.string[found.end() : found.end() + _LOOK_BACK].partition("\n")[0]
    if value.startswith(("$", "*", "!", "-", "=", "%", "#")):
        return ""
    if syntax == "config":
        # Only a shell, which allows no space after the sign, would end the value at punctuation.
        more = (
            re.match(r"[^\s\"'`]*(?<![,;}\]])(?=\s*$|\s+#)", rest) if sign.endswith(" ") and not lead.strip() else None
        )
        if more or re.match(r"[ \t]*(?:$|[\r#\\\"'<,;}]|&&|-|\w+=)", rest):
            return value + (more[0] if more else "")
    if rest.startswith(("(", "[", "{")):
        return ""
    in_code = syntax == "code" and not (lead.count('"') % 2 or lead.count("'") % 2)
    if not in_code and sign == "=" and re.search(_CONNECTION_FIELD, lead):
        return value
    value = value.rstrip(".:")
    if is_random(value) and is_one_token(value):
        return value
    wordlike = len(value) >= 7 and mixes_letters_and_digits(value) and "." not in value
    return value if wordlike and not in_code and sign != " = " else ""


def _suits(kind: Kind, name: str, value: str) -> bool:
    """The weaker a name's claim to hold a secret, the more the value must look like one."""
    if " " in value:
        return "phrase" in name.lower() and "phrase" not in value and bool(re.fullmatch(r"[a-z0-9 ]+", value))
    if kind == "key":
        return is_random(value) and is_one_token(value) and not (name.lower() == "key" and is_hash_or_uuid(value))
    if kind == "token" and not is_random(value) and not _is_word_with_numbers(value):
        return False
    return is_literal(value) and (is_random(value) or not _is_name(value))


def _is_word_with_numbers(value: str) -> bool:
    return len(value) >= 10 and sum(map(str.isdigit, value)) >= 3 and mixes_letters_and_digits(value)


def _is_name(value: str) -> bool:
    """Such as the name of a field, a header or an environment variable."""
    if re.fullmatch(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|[A-Za-z_]*(?:\.[A-Za-z_]\w*)+", value):
        return True
    compound = r"[A-Za-z]*(?:[_:/-][A-Za-z]+)+:?|[a-z]+(?:[A-Z][a-z]+)+|[A-Za-z]+(?::|Key|Id)"
    return any(part in value.lower() for part in _NAME_PARTS) and bool(re.fullmatch(compound, value))
