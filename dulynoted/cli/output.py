"""Printing: tables, JSON and progress. Users' text never reaches a terminal as control codes."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from numbers import Number
from typing import Any

import click


def printable(text: str) -> str:
    r"""Return *text* with whatever a terminal would act on spelt out.

    >>> print(printable("東京\x1b[2J"))
    東京\x1b[2J
    """
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def cell(value: Any) -> str:
    """Return a value as a table shows it."""
    if value is None:
        return "-"
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, (bool, list, tuple, dict)):
        return printable(json.dumps(value, ensure_ascii=False, default=str))
    return printable(str(value))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print aligned columns, with numbers to the right. Nothing is wrapped or cut."""
    from rich.cells import cell_len

    rows = list(rows)
    lines = [list(map(cell, row)) for row in [header, *rows]]
    for at in range(len(header)):
        width = max(cell_len(line[at]) for line in lines)
        is_numeric = all(row[at] is None or isinstance(row[at], Number) for row in rows)
        for line in lines:
            padding = " " * (width - cell_len(line[at]))
            line[at] = padding + line[at] if is_numeric else line[at] + padding
    heading, *body = ("  ".join(line).rstrip() for line in lines)
    click.echo("\n".join([click.style(heading, bold=True), *body]))


def print_json(value: Any) -> None:
    """Print one line of JSON. It is all ASCII, so it is safe on any terminal."""
    click.echo(
        json.dumps(value, default=lambda v: v.isoformat() if isinstance(v, date) else str(v))
    )


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float, float | None], None]]:
    """Give a function to call with what is done and the total. It draws only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task(escape(printable(title)), total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)
