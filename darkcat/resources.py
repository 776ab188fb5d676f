"""Where the instructions, taxonomies, attacks and example live."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel carries these folders inside the package; a checkout has them beside it.
DATA = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent


def instruction(name: str) -> str:
    return (DATA / "instructions" / name).read_text(encoding="utf-8")
