"""Run the named benchmarks, or all of them, and print their rows as Markdown."""

import importlib
import os
import sys
import tempfile
from pathlib import Path

from measure import Row
from support.sandbox import clean_environment

HEADER = "| What | Measured | Against | Its figure | Ratio | Target |\n|---|---:|---|---:|---:|---|"


def format_row(row: Row) -> str:
    target = "" if row.at_most is None else f"{row.at_most:.3g}x, {'met' if row.ratio <= row.at_most else '**missed**'}"
    figures = [f"{value:,.{1 if value < 100 else 0}f} {row.unit}" for value in (row.value, row.reference)]
    return f"| {row.what} | {figures[0]} | {row.against} | {figures[1]} | {row.ratio:.2f}x | {target} |"


def main(areas: list[str]) -> None:
    everything = sorted(path.stem for path in Path(__file__).parent.glob("*.py") if "\ndef rows(" in path.read_text())
    for area in areas or everything:
        module = importlib.import_module(area)
        print(f"\n### {(module.__doc__ or area).splitlines()[0].rstrip('.')}\n\n{HEADER}", flush=True)
        with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as base:
            os.environ.clear()
            os.environ.update(clean_environment(Path(base)))
            for row in module.rows(Path(base)):
                print(format_row(row), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
