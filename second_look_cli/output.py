"""Results as text."""

import json
from collections.abc import Mapping, Sequence
from typing import Any


def printable(text: object) -> str:
    """Users' names and paths, with control characters spelled out so that a terminal does not obey them."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in str(text))


def print_table(rows: Sequence[Mapping[str, Any]]) -> None:
    def cell(value: Any) -> str:
        if isinstance(value, float):
            return f"{value:.{2 if abs(value) < 10 else 1}f}"
        return "-" if value is None else printable(value)

    columns = list(dict.fromkeys(key for row in rows for key in row))
    lines = [columns, *([cell(row.get(column)) for column in columns] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for first, *rest in lines:
        print(first.ljust(widths[0]), *map(str.rjust, rest, widths[1:]), sep="  ")


def measure_rows(measures: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [{"measure": name, "value": value} for name, value in measures.items()]


def print_rows(rows: Sequence[Mapping[str, Any]], as_json: bool) -> None:
    if as_json:
        print(json.dumps(rows))
    else:
        print_table(rows)


def print_tables(
    tables: Mapping[str, Sequence[Mapping[str, Any]]], as_json: bool, json_only: Sequence[str] = ()
) -> None:
    if as_json:
        print(json.dumps(tables))
        return
    for name, rows in tables.items():
        if rows and name not in json_only:
            print(f"\n{name.capitalize()}")
            print_table(rows)
