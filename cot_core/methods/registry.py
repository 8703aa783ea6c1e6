"""Every method of this package, found by looking."""

import importlib
import pkgutil
from collections.abc import Iterable
from functools import cache
from typing import NoReturn

from cot_core import methods
from cot_core.errors import InputError
from cot_core.methods.conditions import CONDITIONS
from cot_core.methods.method import Method
from cot_core.methods.tampering import TAMPERINGS

_LOADING = "One of your own is loaded with --plugin FILE, or in Python by importing its file."


@cache
def all_methods() -> dict[str, Method]:
    modules = [importlib.import_module(f"{methods.__name__}.{m.name}") for m in pkgutil.iter_modules(methods.__path__)]
    found = [module.METHOD for module in modules if hasattr(module, "METHOD")]
    found += [method for module in modules for method in getattr(module, "METHODS", ())]
    return {method.name: method for method in sorted(found, key=lambda method: method.order)}


def register(method: Method) -> None:
    """One of the user's own. It takes the place of an earlier one of theirs, as when a notebook's cell is run again."""
    shipped = (*all_methods().values(), *CONDITIONS.values(), *TAMPERINGS.values())
    if any(method.name in (other.name, other.title.lower()) and not other.is_own for other in shipped):
        raise InputError(f"The lab has a method “{method.name}” already. Give yours another name.")
    all_methods()[method.name] = method


def find_methods(names: Iterable[str]) -> list[Method]:
    """By name or by title, in any case."""
    known = {key.lower(): method for method in all_methods().values() for key in (method.name, method.title)}
    chosen = {}
    for name in filter(None, map(str.strip, names)):
        method = known.get(name.lower().replace("_", "-"))
        if method is None:
            raise InputError(f"There is no method “{name}”. The methods are: {', '.join(all_methods())}. {_LOADING}")
        chosen[method.name] = method
    if not chosen:
        raise InputError("Choose at least one method.")
    return list(chosen.values())


def method_named(name: str) -> Method:
    """For the name in a variant. If that is of a user's own method which is not loaded, it can be shown but not run."""

    def refuse(*_: object) -> NoReturn:
        raise InputError(f"The method “{name}” is not loaded. {_LOADING}")

    return _known(name) or Method(name, name, "A custom method that is not loaded.", 1000, refuse, is_own=True)


def existing_method(name: str) -> Method:
    """A listed method, or a study's condition."""
    return _known(name) or find_methods([name])[0]


def _known(name: str) -> Method | None:
    return all_methods().get(name) or CONDITIONS.get(name) or TAMPERINGS.get(name)


def base_method(name: str) -> Method:
    """The method that Self-Consistency samples."""
    base = find_methods([name])[0]
    if base.votes:
        raise InputError(f"{base.title} already takes a vote. Choose a method for Self-Consistency that does not.")
    return base
