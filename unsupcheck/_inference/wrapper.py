"""Readings as the text of a subject, which is what gets checked and what `new --from` writes."""

import json
import re
from collections.abc import Mapping, Sequence

from unsupcheck._inference.reading import Reading
from unsupcheck.properties.function import BARE

# Each goes into a wrapper that uses its name.
_IMPORTS = {
    "suppress": "from contextlib import suppress",
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "csr_matrix": "from scipy.sparse import csr_matrix",
    "cdist": "from scipy.spatial.distance import cdist",
}
HELPERS = {
    "in_order": """def in_order(numbered):
    return [numbered[number] for number in sorted(numbered)]""",
    "labels_of": """def labels_of(groups):
    \"\"\"From the row numbers in each group.\"\"\"
    rows = [row for group in groups for row in group]
    assert sorted(rows) == list(range(len(rows))), "each row must be in one group"
    return np.repeat(np.arange(len(groups)), list(map(len, groups)))[np.argsort(rows)]""",
    "require": """def require(method, value, shape):
    \"\"\"What the method gave must be finite numbers in this shape.\"\"\"
    if value is None or np.shape(value) != shape:
        got = "None" if value is None else f"the shape {np.shape(value)}"
        raise RuntimeError(f"{method} returned {got}, where the shape {shape} is due")
    if not np.isfinite(np.asarray(value, dtype=float)).all():
        raise RuntimeError(f"{method} returned NaN or infinity")""",
}
_WIDTH = 110


def imports_for(text: str) -> list[str]:
    return [line for name, line in _IMPORTS.items() if re.search(rf"(?<![\w.]){name}[.(]", text)]


def opening(location: str, *, is_file: bool) -> str:
    """The lines that make the code available as `theirs`."""
    if not is_file:
        return f"import {location} as theirs"
    loading = f"theirs = load_definitions({json.dumps(location)}, beside=__file__)"
    return f"from unsupcheck import load_definitions\n\n{loading}"


def _returning(reading: Reading) -> list[str]:
    if reading.function.bare:
        return [f"return {reading.outputs.get(BARE, '...')}"]
    outputs = reading.outputs or dict.fromkeys(list(reading.function.outputs)[:2], "...")
    entries = [f'"{name}": {expression}' for name, expression in outputs.items()]
    if len(line := f"return {{{', '.join(entries)}}}") < _WIDTH - 4:
        return [line]
    return ["return {", *(f"    {entry}," for entry in entries), "}"]


def _function(reading: Reading, question: str) -> str:
    controls = reading.controls.items()
    required = dict.fromkeys(
        [*reading.function.arguments, *(n for n, default in controls if default is None)]
    )
    optional = [f"{name}={default}" for name, default in controls if name not in required]
    asking = [f"raise NotImplementedError({json.dumps(question)})  # answer this below, and delete this line"]
    body = [*asking * bool(question), *reading.lines, *_returning(reading)]
    return "\n    ".join([f"def {reading.name}({', '.join([*required, *optional])}):", *body])


def wrapper_text(
    readings: Sequence[Reading], top: str, versions: Mapping[str, str] | None = None, question: str = ""
) -> str:
    """With a `question` it is a draft, which declines every call until that is answered."""
    functions = [_function(reading, question) for reading in readings]
    helpers = [code for name, code in HELPERS.items() if any(f"{name}(" in text for text in functions)]
    imports = imports_for("\n".join([*helpers, *functions]))
    declared = {reading.name: dict(reading.conventions) for reading in readings if reading.conventions}
    own = [f"theirs.{r.target.name}.CONVENTIONS" for r in readings if r.target.declares]
    constants = [f"CONVENTIONS = {own[0] if own else declared}"] * bool(own or declared)
    if own and declared:  # its own word wins
        merged = f"{{name: found | {own[0]}.get(name, {{}}) for name, found in {declared}.items()}}"
        constants = [f"CONVENTIONS = {own[0]} | {merged}"]
    constants += [f"VERSIONS = {json.dumps(versions)}"] * bool(versions)
    head = "\n\n".join(filter(None, ["\n".join(imports), top, "\n".join(constants)]))
    return "\n\n\n".join([head, *helpers, *functions]) + "\n"
