import base64
import random
import subprocess
import sys
from importlib.metadata import version

import pytest

from darkcat import stored
from darkcat.snapshot.masking import kingfisher, mask
from tests.snapshot.kingfisher_patterns import copied, example, parser, used_patterns

SHIPPED = stored.load(kingfisher.PATTERNS_FILE, kingfisher.Patterns)
RANDOM = base64.b64encode(random.Random(0).randbytes(3000)).decode()
WORD = "".join(filter(str.isalnum, RANDOM))[:52]
KEY = "gs" + "k_" + WORD


def in_a_new_process(text, env=None):
    script = f"import sys, darkcat.snapshot.masking as m; print(m.mask({text!r}), 'kingfisher_sdk' in sys.modules)"
    return subprocess.check_output([sys.executable, "-c", script], text=True, env=env).split()


@pytest.mark.skipif(SHIPPED.version != version(kingfisher.DISTRIBUTION), reason="run kingfisher_patterns.py")
def test_the_copy_is_that_of_the_installed_release():
    assert copied() == SHIPPED


def test_trying_the_patterns_first_loses_no_key(monkeypatch):
    chance = random.Random(0)
    examples = [example(parser.parse(pattern), chance) for pattern in used_patterns() for _ in range(3)]
    texts = [f"{each}\n{WORD}" for each in examples]
    monkeypatch.setattr(kingfisher._screen, "passes", kingfisher._could_match)
    screened = [mask(text) for text in texts]
    monkeypatch.setattr(kingfisher._screen, "passes", lambda text: True)
    assert [mask(text) for text in texts] == screened
    assert sum("[MASKED:" in text for text in screened) > len(texts) // 2


def test_random_words_alone_do_not_load_the_rules():
    assert in_a_new_process(f'"integrity": "sha512-{RANDOM}", "id": "{WORD}"')[-1] == "False"


def test_another_release_is_always_asked(monkeypatch):
    monkeypatch.setattr("importlib.metadata.version", lambda name: "0")
    assert kingfisher._patterns.__wrapped__() is None
    monkeypatch.setattr(kingfisher, "_patterns", lambda: None)
    assert kingfisher._could_match(WORD)


def test_keys_are_found_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "home").write_text("A file, in which not even root can make a folder.")
    assert in_a_new_process(KEY, {"HOME": str(tmp_path / "home")}) == ["[MASKED:groq-api-key]", "True"]


def test_a_key_is_found_long_after_the_first_mention_of_its_keyword():
    assert kingfisher._could_match(f"{KEY[:4]} {'filler ' * 5000}{KEY}")


def test_zero_bytes_do_not_hide_a_key():
    assert mask("a\0" * 2000 + f" {KEY} ").endswith(" [MASKED:groq-api-key] ")
