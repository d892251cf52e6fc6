"""The page of the manual that is written from the declarations: each function's contract and its laws."""

from collections.abc import Iterable, Mapping
from itertools import groupby

from unsupcheck.fixtures.case import without
from unsupcheck.properties.catalogue import FUNCTIONS
from unsupcheck.properties.conventions import Convention
from unsupcheck.properties.fields import Field
from unsupcheck.properties.function import BARE, Function
from unsupcheck.properties.law import Law
from unsupcheck.properties.sequences import CALLS

_PREFACE = """# Functions and their laws

This page is the output of `unsupcheck laws --markdown`. [Writing a subject](subjects.md) says how to use it.
The data has m rows and d columns. A law runs when the subject has what the law needs: the controls that its
function names, the outputs that it returns, and these traits."""


def needs_text(law: Law) -> str:
    return "; ".join(need.in_words() for need in law.needs) or "nothing"


def premises_text(law: Law) -> str:
    return f"It assumes that {'; that '.join(law.premises)}." if law.premises else ""


def _table(head: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = [" | ".join(cell.replace("|", "&#124;") for cell in row) for row in (head, *rows)]
    return "\n".join([f"| {lines[0]} |", "|---" * len(head) + "|", *(f"| {line} |" for line in lines[1:])])


def _fields(role: str, fields: Mapping[str, Field]) -> list[tuple[str, ...]]:
    return [
        (f"`{name}` {field.layout}".strip(), f"{role}, without a dict" if name == BARE else role, field.about)
        for name, field in fields.items()
    ]


def _convention(convention: Convention) -> tuple[str, ...]:
    values = ", ".join(f"`{value!r}`".replace("'", '"') for value in convention.values) or "a number"
    return (
        f"`{convention.name}`",
        values,
        "detected" if convention.detected else "declared",
        convention.meaning,
    )


def _contract(function: Function) -> list[str]:
    roles = {
        "argument": function.arguments,
        "control": without(dict(function.controls), CALLS),
        "output": function.outputs,
    }
    audited = ", ".join(f"`{name}`" for name, field in function.form.inputs.items() if field.audited)
    return [
        _table(("Field", "Role", "Meaning"), (row for role in roles for row in _fields(role, roles[role]))),
        f"It may refuse: {function.refusals}. An [audit](audit.md) reads the outputs and {audited}.",
        _table(
            ("Convention", "Values", "How", "Meaning"), map(_convention, function.all_conventions.values())
        ),
    ]


def laws_page(laws: list[Law]) -> str:
    traits = {name: trait for function in FUNCTIONS.values() for name, trait in function.all_traits.items()}
    blocks = [
        _PREFACE,
        _table(("Trait", "Meaning"), ((name, trait.meaning) for name, trait in traits.items())),
    ]
    for name, own in groupby(laws, lambda law: law.function):
        rows = (
            (f"`{law.id}`", " ".join([law.statement, premises_text(law)]).strip(), needs_text(law))
            for law in own
        )
        blocks += [f"## {name}", *_contract(FUNCTIONS[name]), _table(("Law", "Statement", "Needs"), rows)]
    return "\n\n".join(blocks)
