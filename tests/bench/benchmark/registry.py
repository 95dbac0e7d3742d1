"""The benchmark's sections. Any module of this package can add one with the `section` decorator."""

import importlib
import pkgutil
from collections.abc import Callable, Iterator

import benchmark
from benchmark.clouds import Clouds

# A header row, followed by the data rows.
Table = Iterator[list[str]]
Section = Callable[[Clouds], Table]

_sections: dict[str, Section] = {}


def section(name: str) -> Callable[[Section], Section]:
    """Registers a function as the section `name`. Its docstring is the table's heading."""

    def register_section(function: Section) -> Section:
        if name in _sections:
            raise ValueError(f"two benchmark sections have the name {name!r}")
        _sections[name] = function
        return function

    return register_section


def discover_sections() -> dict[str, Section]:
    for module in pkgutil.iter_modules(benchmark.__path__):
        if module.name != "__main__":
            importlib.import_module(f"benchmark.{module.name}")
    return _sections
