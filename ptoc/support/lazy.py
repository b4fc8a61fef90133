"""Lets a package export names without importing their modules until they are used."""

from collections.abc import Callable, Mapping
from importlib import import_module


def lazy_exports(package: str, modules: Mapping[str, str]) -> Callable[[str], object]:
    """A module `__getattr__`. `modules` gives each name's module, relative to `package`."""

    def find(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = import_module("." + modules[name].removeprefix("."), package)
        return module if modules[name] == name else getattr(module, name)

    return find
