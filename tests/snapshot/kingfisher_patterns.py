"""Copies the installed Kingfisher's patterns into the package: python tests/snapshot/kingfisher_patterns.py"""

import re
from importlib.metadata import version
from re import _parser as parser

from darkcat import stored
from darkcat.snapshot.masking.kingfisher import DISTRIBUTION, PATTERNS_FILE, Patterns, kind_of

SOURCE = "Patterns of Kingfisher (MongoDB, Apache-2.0), with those of Betterleaks and Veles, in Python's syntax"


def used_patterns():
    from kingfisher_sdk import Rules

    rules = Rules()
    details = [rules.detail(rule["id"]) for rule in rules.metadata()]
    return sorted(in_python(rule["pattern"]) for rule in details if rule["visible"] and kind_of(rule["id"]))


def in_python(pattern):
    """Python has no flag for the rest of a group, so the whole pattern gets it and matches a little more."""
    flags = "".join(flag for flag in "is" if f"(?{flag})" in pattern)
    pattern = re.sub(r"\(\?[is]\)", "", pattern).replace("[:alnum:]", "a-zA-Z0-9").replace(r"\z", r"\Z")
    return f"(?{flags}){pattern}" if flags else pattern


def keywords(items):
    """The longest words of which every match holds one. The empty word stands in where there is none."""
    choices, run = [[""]], ""
    for kind, argument in items:
        run = run + chr(argument).lower() if kind is parser.LITERAL else ""
        choices.append([run])
        if kind is parser.SUBPATTERN or (kind in (parser.MAX_REPEAT, parser.MIN_REPEAT) and argument[0]):
            choices.append(keywords(argument[-1]))
        elif kind is parser.BRANCH:
            choices.append(sorted({word for branch in argument[1] for word in keywords(branch)}))
    return max(choices, key=lambda words: min(map(len, words)) - len(words) / 2 if all(words) else -100)


def example(items, chance):
    """A random text that the pattern matches."""
    text = ""
    for kind, argument in items:
        if kind is parser.SUBPATTERN:
            text += example(argument[-1], chance)
        elif kind is parser.BRANCH:
            text += example(chance.choice(argument[1]), chance)
        elif kind in (parser.MAX_REPEAT, parser.MIN_REPEAT):
            least, most, repeated = argument
            text += "".join(example(repeated, chance) for _ in range(chance.randint(least, min(most, least + 30))))
        elif kind is not parser.AT:
            text += chance.choice(_characters(kind, argument))
    return text


def _characters(kind, argument):
    if kind is parser.LITERAL:
        return chr(argument)
    if kind is parser.RANGE:
        return "".join(map(chr, range(argument[0], argument[1] + 1)))
    if kind is parser.IN and argument[0][0] is not parser.NEGATE:
        return "".join(_characters(*item) for item in argument)
    return {parser.CATEGORY_DIGIT: "0123456789", parser.CATEGORY_WORD: "aqZ7"}.get(
        kind is parser.CATEGORY and argument, " "
    )


def copied():
    return Patterns(SOURCE, version(DISTRIBUTION), {each: keywords(parser.parse(each)) for each in used_patterns()})


if __name__ == "__main__":
    stored.save(PATTERNS_FILE, copied())
