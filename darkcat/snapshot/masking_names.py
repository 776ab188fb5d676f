"""Secrets known by where they stand: after a secret-sounding name, in a URL or in an HTTP header."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from darkcat.snapshot.masking_files import Syntax
from darkcat.snapshot.masking_values import (
    Span,
    is_hash_or_uuid,
    is_literal,
    is_made_up,
    is_random,
    mixes_letters_and_digits,
)

Kind = Literal["password", "secret", "token", "key"]

_NAME_PARTS = ("pass", "pwd", "secret", "token", "key", "auth", "credential")
_ASSIGNMENT = r"""(?x)
    (?P<name>[\w-]{3,32}+) (?:\\?["']\]?)?
    (?P<sign>
        (?:[ \t]*:[ \t]*&?[A-Za-z][\w.\[\]| ]{0,30}?|[ ]string|\[\d*\])?[ \t]+=[ \t]*   # with a type
      | [ \t]*(?:[:?]=|=>|[=!]==?|:-(?![ ])|[:=])[ \t]*
      | (?<=["']),[ ]?(?=["'])                                                  # get("NAME", "default")
      | (?<=["'])[ \t]+value=
      | \r?\n[ \t+-]+value:[ ]                                                  # a Kubernetes variable
      | >(?=[^\s<]{1,200}</)
      | [ \t]+
    )
    (?: (?:[bru@]|SecretStr\()? (?P<quote>\\?(?:\"\"\"|["'`]))
        (?P<quoted>(?:[^\s"'`\\]|[ ](?=\w)|\\[^\s"']){4,8192}+) (?P=quote)
      | (?P<bare>[^\s"'`\\,;&<>|(){}\[\]]{4,8192}+) (?![(\[{])
    )
"""
_SUFFIX = r"(?:_?(?:\d+|value|base|base64|b64|hex|data|prod|production|live|dev|staging|old|new))?$"
_KINDS: tuple[tuple[Kind, str], ...] = (
    ("password", r"(?:password|passwd|pass_?phrase|(?:^|_)(?:pass|pwd))"),
    ("secret", r"(?:secret|(?:api|secret|private|access|auth|signing|encryption|master|account|subscription)_?key)"),
    ("token", r"(?:token|credentials?|(?:^|_)auth)"),
    ("key", r"(?:^|_)key"),
)
_NOT_SECRET = (
    r"(?:^|_)(?:public|pub|publishable|site|hashed|is|has|use|show|no|next|prev|page|continuation|sync|idempotency"
    r"|cache|primary|foreign|partition|sort|object|existing|client(?=_token)|request(?=_token)|gpg(?=_key))_"
)
_LONGEST_NAME = 60

_AFTER_PART = (
    ("url-password", "://", r"://[^\s:/?#\[\]\"'`<>]{0,100}+:(?P<value>[^\s/\"'`<>\\]{1,200})@[\w\[${]"),
    ("bearer-token", "bearer ", r"(?i)bearer +(?P<value>[\w.~+/-]{8,}+=*+)(?![(\[])"),
    ("basic-auth", "basic ", r"(?i)basic (?P<value>[a-z0-9+/]{12,}+=*+)(?![\w(\[-])"),
    (
        "token",
        "authorization",
        r"(?i)authorization[\"']?: ?[\"']?(?:token |api-?key )?(?P<value>[\w.-]{16,}+)(?![(\[])",
    ),
    ("url-signature", "sig=", r"(?<=[?&;])sig=(?P<value>[\w%+/=]{20,})"),
    ("slack-webhook", "hooks.slack.com/", r"hooks.slack.com/services/T\w+/B\w+/(?P<value>\w{20,})"),
    ("secret", "django-insecure-", r"(?<=[\"'])(?P<value>django-insecure-[a-z0-9!@#$%^&*()_=+-]{50})[\"']"),
)


def placed_secrets(text: str, lower: str) -> Iterator[Span]:
    for kind, part, pattern in _AFTER_PART:
        for found in _matches(pattern, part, text, lower):
            value = found["value"]
            if kind == "url-password":
                if is_literal(value) and not value.startswith("$"):
                    yield Span(*found.span("value"), kind, _is_strong(value))
            elif kind == "secret" or (is_literal(value) and _is_credential(kind, value)):
                yield Span(*found.span("value"), kind, kind not in ("secret", "url-signature") and _is_strong(value))


def named_secrets(text: str, lower: str, syntax: Syntax) -> Iterator[Span]:
    for part in _NAME_PARTS:
        for found in _matches(_ASSIGNMENT, part, text, lower):
            if not found["quoted"] and syntax == "code" and found["sign"] != "=":
                continue
            before = text[max(0, found.start() - _LONGEST_NAME) : found.start()]
            lead = before.rstrip("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-")
            name = before[len(lead) :] + found["name"]
            kind = _kind(name)
            if kind is None or not _assigns(found, name, lead, syntax):
                continue
            group = "quoted" if found["quoted"] else "bare"
            value = found[group] if found["quoted"] or syntax == "config" else found[group].rstrip(".:")
            if _suits(kind, name, value) and (found["quoted"] or _is_bare_literal(found, value, lead, syntax)):
                start = found.start(group)
                yield Span(start, start + len(value), kind, kind != "key" and _is_strong(value))


def _matches(pattern: str, part: str, text: str, lower: str) -> Iterator[re.Match[str]]:
    """Try the pattern only where `part` stands, which is many times faster than searching for it."""
    at = lower.find(part)
    if at < 0:
        return
    match = re.compile(pattern).match
    while at >= 0:
        found = match(text, at)
        if found:
            yield found
        at = lower.find(part, at + 1)


@lru_cache(maxsize=4096)
def _kind(name: str) -> Kind | None:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|-", "_", name).lower()
    if re.search(_NOT_SECRET, words):
        return None
    return next((kind for kind, pattern in _KINDS if re.search(pattern + _SUFFIX, words)), None)


def _assigns(found: re.Match[str], name: str, lead: str, syntax: Syntax) -> bool:
    """A space or a comma joins a name to its value in only a few places."""
    sign = found["sign"].strip()
    if sign == "":
        return (
            name.startswith("--") or lead.endswith(("ENV ", "#define ")) or (name, syntax) == ("requirepass", "config")
        )
    if sign == ",":
        return lead[:-1].endswith("(") and name.isupper()
    return not lead.endswith(("? '", '? "', "/")) or sign == "="


def _suits(kind: Kind, name: str, value: str) -> bool:
    """The weaker a name's claim to hold a secret, the more the value must look like one."""
    if " " in value:
        return "phrase" in name.lower() and "phrase" not in value and bool(re.fullmatch(r"[a-z0-9 ]+", value))
    if kind == "key":
        plain = name.lower() == "key"
        return is_random(value) and bool(re.fullmatch(r"[\w+/=-]+", value)) and not (plain and is_hash_or_uuid(value))
    if kind == "token":
        return (is_random(value) or _is_word_with_digits(value)) and is_literal(value)
    return is_literal(value) and (is_random(value) or not _is_name(value))


def _is_word_with_digits(value: str) -> bool:
    return (
        len(value) >= 10
        and sum(map(str.isdigit, value)) >= 3
        and mixes_letters_and_digits(value)
        and not _is_name(value)
    )


def _is_name(value: str) -> bool:
    """Such as the name of a field, a header or an environment variable."""
    if re.fullmatch(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|[A-Za-z_]+(?:\.[A-Za-z_]\w*)+", value):
        return True
    compound = re.fullmatch(r"[A-Za-z]*(?:[_:/-][A-Za-z]+)+:?|[a-z]+(?:[A-Z][a-z]+)+|[A-Za-z]+:", value)
    return bool(compound) and any(part in value.lower() for part in _NAME_PARTS)


def _is_bare_literal(found: re.Match[str], value: str, lead: str, syntax: Syntax) -> bool:
    """Without quotes, a value in code is a variable and in prose the next word."""
    if value.startswith(("$", "*", "!", "-", "=", "%")):
        return False
    rest = found.string[found.end() : found.end() + 40]
    if lead.endswith(";") and found["sign"] == "=" and rest.startswith((";", '"', "'")):
        return True
    if syntax == "config" and re.match(r"[ \t]*(?:$|[\r\n#\\\"'<]|&&|-|\w+=)", rest):
        return True
    if syntax == "code":
        return is_random(value) and bool(re.fullmatch(r"[\w+/-]+=*", value))
    return is_random(value) or (len(value) >= 7 and mixes_letters_and_digits(value) and "." not in value)


def _is_credential(kind: str, value: str) -> bool:
    if kind == "basic-auth":
        return len(value) % 4 == 0 and (value.endswith("=") or is_random(value))
    return is_random(value) or _is_word_with_digits(value)


def _is_strong(value: str) -> bool:
    return is_random(value) and not is_made_up(value)
