import random
import string
import subprocess
import sys

from darkcat.snapshot.masking import mask

KEY = "gs" + "k_" + "".join(random.Random(0).choices(string.ascii_letters + string.digits, k=52))


def in_a_new_process(text, env=None):
    script = f"import sys, darkcat.snapshot.masking as m; print(m.mask({text!r}), 'kingfisher_sdk' in sys.modules)"
    return subprocess.check_output([sys.executable, "-c", script], text=True, env=env).split()


def test_hashes_and_long_names_do_not_load_the_rules():
    assert in_a_new_process(f"readTheWholeConfigurationFile({random.Random(0).randbytes(32).hex()})")[-1] == "False"


def test_keys_are_found_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "home").write_text("A file, in which not even root can make a folder.")
    assert in_a_new_process(KEY, {"HOME": str(tmp_path / "home")}) == ["[MASKED:groq-api-key]", "True"]


def test_zero_bytes_do_not_hide_a_key():
    assert mask("a\0" * 2000 + f" {KEY} ").endswith(" [MASKED:groq-api-key] ")
