"""Markdown tables, printed and set into the page that carries them."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def print_row(*cells):
    print(_line(cells), end="", flush=True)


def _line(cells):
    return f"| {' | '.join(map(str, cells))} |\n"


def publish(page, name, heads, rows):
    """Replace what stands between `<!-- name -->` and `<!-- end -->` in docs/`page`."""
    lines = [heads, ["---"] * len(heads), *rows]
    table = "".join(map(_line, lines))
    print(table, flush=True)
    place = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    text, places = place.subn(lambda marks: marks[1] + table + marks[2], (DOCS / page).read_text("utf-8"))
    if not places:
        raise ValueError(f"docs/{page} has no place for the table {name}")
    (DOCS / page).write_text(text, "utf-8")
