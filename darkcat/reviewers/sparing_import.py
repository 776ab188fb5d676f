"""Importing only as much of an SDK as an adapter uses.

`import anthropic` runs the modules of every endpoint and cloud, and takes longer than all the rest of a review's
overhead. Its `__init__` files gather names from those modules. Here each is read as an index instead, and a module is
imported when one of its names is asked for. OpenAI's SDK does that itself for its resources, but not for its types.
"""

import ast
import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

_GENERATED = ("anthropic.types", "anthropic.resources", "openai.types")
# Beyond gathering names, this one only serves ANTHROPIC_LOG and shortens the names in tracebacks.
_KNOWN_INDEX = "anthropic"


def import_sparingly(name: str) -> ModuleType:
    """For a worker process alone, since it changes how the whole process imports the SDKs."""
    sys.meta_path.insert(0, _Finder)
    try:
        return importlib.import_module(name)
    except (ImportError, AttributeError):
        # The name is in no index, as with the cloud clients, or this release needs its modules in their usual order.
        sys.meta_path.remove(_Finder)
        for module in list(sys.modules):
            if module.partition(".")[0] in ("anthropic", "openai"):
                del sys.modules[module]
    return importlib.import_module(name)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != _KNOWN_INDEX and not name.startswith(_GENERATED):
            return None
        spec = PathFinder.find_spec(name, path, target)
        if spec and spec.submodule_search_locations and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _IndexLoader(name, spec.loader.path)
        return spec


class _IndexLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        statements = ast.parse(self.get_data(self.path)).body
        if self.name != _KNOWN_INDEX and not all(map(_only_gathers, statements)):
            super().exec_module(module)
            return
        homes = {
            alias.asname or alias.name: ("." * statement.level + statement.module, alias.name)
            for statement in statements
            if isinstance(statement, ast.ImportFrom) and statement.module
            for alias in statement.names
        }

        def look_up(name: str) -> object:
            if name not in homes:
                raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
            home, name_there = homes[name]
            return getattr(importlib.import_module(home, self.name), name_there)

        vars(module)["__getattr__"] = look_up


def _only_gathers(statement: ast.stmt) -> bool:
    match statement:
        case ast.ImportFrom(module=str(), names=names):
            return names[0].name != "*"
        case ast.Assign(targets=[ast.Name("__all__")]):
            return True
    return False
