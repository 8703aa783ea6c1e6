"""Check a caller's arguments against their annotations, so that a wrong one is an InputError that names it."""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import fields
from functools import cache, wraps
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin, get_type_hints

from cot_core.errors import InputError

_Given = ParamSpec("_Given")
_Result = TypeVar("_Result")
_WIDER: dict[Any, Any] = {int: Integral, float: Real, Path: PathLike, bool: Integral}  # such as numpy's numbers
_WORDS: dict[Any, str] = {str: "a text", int: "a whole number", float: "a number", bool: "True or False"}
_WORDS |= {NoneType: "None", Callable: "a function", Mapping: "a dict"}
_hints = cache(get_type_hints)


def check_arguments(function: Callable[_Given, _Result]) -> Callable[_Given, _Result]:
    signature = inspect.signature(function)

    @wraps(function)
    def call(*args: _Given.args, **kwargs: _Given.kwargs) -> _Result:
        try:
            given = signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            raise InputError(f"{function.__name__}: {error}.") from None
        _check(function, given)
        return function(*args, **kwargs)

    return call


def check_fields(value: Any) -> None:
    """For a dataclass that callers make."""
    _check(type(value), {field.name: getattr(value, field.name) for field in fields(value)})


def _check(owner: Any, given: Mapping[str, object]) -> None:
    for name, value in given.items():
        if not _fits(value, hint := _hints(owner).get(name, Any)):
            found = type(value).__name__  # and not the value, which may be a key
            raise InputError(f"{owner.__name__}: “{name}” must be {_described(hint)}. The {found} does not fit.")


def _fits(value: object, hint: Any) -> bool:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType):
        return any(_fits(value, part) for part in parts)
    if kind is Literal:
        return isinstance(value, str)  # the function itself names the choices
    if kind is Any or getattr(kind, "_is_protocol", False):
        return kind is Any or all(hasattr(value, name) for name in vars(kind) if not name.startswith("_"))
    if kind is Mapping:
        return isinstance(value, Mapping) and all(each is None or _fits(each, parts[1]) for each in value.values())
    if parts and issubclass(kind, Iterable):
        # An iterator would be used up by a look at its items.
        is_listing = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
        return is_listing and (not isinstance(value, Collection) or all(_fits(each, parts[0]) for each in value))
    return isinstance(value, _WIDER.get(kind, kind))


def _described(hint: Any) -> str:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType, Literal):
        return " or ".join(f"“{part}”" if kind is Literal else _described(part) for part in parts)
    if kind in _WORDS:
        return _WORDS[kind]
    if kind.__name__ == "Model":
        return "a model from open_model"
    return f"a list, with {_described(parts[0])} for each item" if parts else f"a {kind.__name__}"
