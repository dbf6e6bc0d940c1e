"""Lets a package offer names whose modules are imported only when they are first used.

Importing all of mnemule takes several times as long as a search, and most processes make one call and leave. A package
that uses this imports the same names under `TYPE_CHECKING`, so that mypy, import-linter and editors see them as usual.
"""

import importlib
import sys
from collections.abc import Callable, Collection, Mapping
from types import ModuleType


def modules_on_first_use(package: str, modules: Collection[str]) -> Callable[[str], ModuleType]:
    """Returns a `__getattr__` for a package, with which `admin.backups` imports that module of `admin`."""

    def import_module(name: str) -> ModuleType:
        if name not in modules:
            raise _no_such_name(package, name)
        return importlib.import_module(f"{package}.{name}")

    return import_module


def names_on_first_use(package: str, module_of_name: Mapping[str, str]) -> Callable[[str], object]:
    """Returns a `__getattr__` for a package, with which it offers classes and functions of other modules."""

    def import_name(name: str) -> object:
        if name not in module_of_name:
            raise _no_such_name(package, name)
        found = getattr(importlib.import_module(module_of_name[name]), name)
        setattr(sys.modules[package], name, found)
        return found

    return import_name


def _no_such_name(package: str, name: str) -> AttributeError:
    return AttributeError(f"module {package!r} has no attribute {name!r}")
