"""Lets a package export names without importing their modules until they are used."""

from collections.abc import Callable, Mapping
from importlib import import_module


def lazy_exports(package: str, homes: Mapping[str, str]) -> Callable[[str], object]:
    """A module `__getattr__`. `homes` gives each name's module, relative to `package`."""

    def find(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = import_module("." + homes[name].removeprefix("."), package)
        return module if homes[name] == name else getattr(module, name)

    return find
