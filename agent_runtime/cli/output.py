"""Reports on stdout: JSON, or tables for people."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

_PIPED_WIDTH = 400


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_either(as_json: bool, value: Any, sentence: str) -> None:
    if as_json:
        print_json(value)
    else:
        print(sentence)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = [Column(Text(heading), overflow="fold") for heading in headings]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for row in rows:
        table.add_row(*(Text(printable("" if cell is None else str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else _PIPED_WIDTH).print(table)


def printable(text: str) -> str:
    """Text from a file must not drive the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
