"""The columns of a text file as numbers, in the one spelling that suits them all."""

import re

import numpy as np

from unsupcheck._model.table_options import TableOptions
from unsupcheck._tables.cells import Cells, Reading
from unsupcheck._tables.spellings import PLAIN, Spelling, asked_for, shared, spellings_of

_TRUTHS = re.compile(r"(?:(?:true|false)(?:\n|\Z))++(?<!\n)", re.IGNORECASE)
_MARKED = re.compile(r"^.*[.,].*$", re.MULTILINE)
_THOUSANDS = {",": "commas", ".": "points", " ": "spaces", "'": "apostrophes"}


def typed_columns(texts: list[str], separator: str, options: TableOptions) -> tuple[list[Cells], Reading]:
    """Each text is a column, with a cell on each line."""
    found = [spellings_of(text) for text in texts]
    asked = asked_for(options)
    reading = Reading(asked, found) if asked else _infer(texts, found, separator)
    spelling = reading.spelling
    columns = [
        _typed(text, spelling, spelling in suited or spelling.reads(text))
        for text, suited in zip(texts, found)
    ]
    return columns, reading


def _infer(texts: list[str], found: list[list[Spelling]], separator: str) -> Reading:
    possible = shared(found)
    if separator == ",":  # among commas, one odd cell such as "1,5" must not turn 1.250 into 1250
        possible = [spelling for spelling in possible if spelling.thousands != "."]
    spelling = possible[0] if possible else PLAIN
    marked = {}
    if len({other.decimal for other in possible}) > 1:
        cells = (_MARKED.search(text) if suited else None for text, suited in zip(texts, found))
        marked = {j: cell[0] for j, cell in enumerate(cells) if cell}
    if marked and spelling == PLAIN and separator != ";":
        # Semicolons come from the spreadsheets that write 21910 as 21.910. Other marks seldom do.
        example = next(iter(marked.values()))
        remark = f"the point in {example} read as a decimal point" if separator in "\t|" else ""
        return Reading(spelling, found, remark=remark)
    words = ["decimal commas"] if spelling.decimal == "," else []
    words += [f"{_THOUSANDS[spelling.thousands]} between thousands"] if spelling.thousands else []
    return Reading(spelling, found, marked, "" if marked else " and ".join(words))


def _typed(text: str, spelling: Spelling, is_numeric: bool) -> Cells:
    if is_numeric and np.isfinite(numbers := spelling.numbers(text)).all():
        return numbers
    if _TRUTHS.fullmatch(text):
        return np.array([cell == "true" for cell in text.lower().split("\n")])
    seen: dict[str, str] = {}  # so that a category is held once, however many rows it has
    return np.array([seen.setdefault(cell, cell) for cell in text.split("\n")], object)
