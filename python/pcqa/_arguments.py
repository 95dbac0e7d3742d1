"""Checks of scalar arguments. The extension module's own TypeError would not name them."""

import operator
import os
from collections.abc import Iterable
from typing import Any

from pcqa._errors import InputError


def to_integer(argument: str, value: Any, minimum: int, maximum: int) -> int:
    try:
        if minimum <= (integer := operator.index(value)) <= maximum:
            return integer
    except TypeError:
        pass
    raise InputError(f"{argument} must be an integer from {minimum} to {maximum}, not {value!r}")


def to_string(argument: str, value: object) -> str:
    """Escapes surrogates, which have no UTF-8 encoding."""
    if not isinstance(value, str):
        raise InputError(f"{argument} must be a string, not {value!r}")
    return value.encode(errors="backslashreplace").decode()


def to_names(argument: str, value: object) -> list[str]:
    """Accepts None, one name, or an iterable of names."""
    if value is None:
        return []
    names = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return [to_string(f"each of {argument}", name) for name in names]


def to_path(argument: str, value: object) -> bytes:
    if not isinstance(value, str | bytes | os.PathLike):
        raise InputError(f"{argument} must be a path, not {value!r}")
    path = os.fsencode(value)
    # C++ would open the file that the bytes before it name.
    if b"\0" in path:
        raise InputError(f"{argument} contains a null character: {value!r}")
    return path
