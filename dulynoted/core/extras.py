"""Imports what only an extra installs."""

from importlib import import_module
from types import ModuleType

from dulynoted.core.errors import DulyNotedError


class MissingExtra(DulyNotedError, ImportError):
    """The feature needs a package that is not installed."""


def require(module: str, extra: str) -> ModuleType:
    """Import *module*, or raise with the command that installs *extra*.

    >>> require("matplotlib", "plot").__name__
    'matplotlib'
    """
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"this needs {error.name or module}, which the {extra!r} extra installs. "
            f'In a checkout of dulynoted, run: pip install ".[{extra}]"'
        ) from error
