"""Telling from a server's token count that it dropped part of the prompt, without knowing its tokenizer."""

import re

from darkcat.reviewers.model import Prompt

# The instructions alone are longer than this. A lower count is a proxy's placeholder, not the size of a window.
_PLACEHOLDER_COUNT = 1_000
# Tokenizers split text at least this finely: into words, numbers, and punctuation that stands before a space.
_PIECE = re.compile(r"[A-Za-z]+|[0-9]+|[!-/:-@\[-`{-~]\s")


def was_cut(prompt: Prompt, tokens_read: int) -> bool:
    if tokens_read <= _PLACEHOLDER_COUNT:
        return False
    text = "".join(message.text for message in prompt.messages)
    # Windows are powers of two. Such a count is suspect in itself, and real counts run 12% or more above the pieces.
    if any(count.bit_count() == 1 for count in (tokens_read, tokens_read + 1)):
        return tokens_read < 1.1 * len(_PIECE.findall(text))
    # Some proxies do not count, but guess four characters to a token.
    return tokens_read < 0.9 * len(text) / 4 and tokens_read < 0.9 * len(_PIECE.findall(text))
