"""`unsupcheck laws`."""

from argparse import Namespace
from itertools import groupby

from unsupcheck._errors import UsageError
from unsupcheck._reports.failure import wrapped
from unsupcheck._runner.variants import selected
from unsupcheck._text import suggestion
from unsupcheck.properties.catalogue import LAWS
from unsupcheck.properties.law import Law

_PREFACE = """# The laws

This page is the output of `unsupcheck laws --markdown`. A law runs when the subject has what it needs:
the controls that its function names, the outputs that it returns, and these traits.

| Trait | Meaning |
|---|---|
| exact | Not declared `approximate`. |
| textbook | Exact, and not declared `algorithm: "other"`. |
| own-start | It can run without `init`. |
| repeatable | A probe got the same result twice from the same seed. |
| full | Its `covariance_type` is `full`. |
| white | A probe found its sources uncorrelated, or it is declared so. |"""


def _needs(law: Law) -> str:
    return (
        "; ".join(need.replace("|", " or ").replace("+", " with ") for need in law.needs.split()) or "nothing"
    )


def _markdown(laws: list[Law]) -> str:
    lines = [_PREFACE]
    for function, own in groupby(laws, lambda law: law.function):
        lines += ["", f"## {function}", "", "| Law | Statement | Needs |", "|---|---|---|"]
        lines += [f"| `{law.id}` | {law.statement.replace('|', '&#124;')} | {_needs(law)} |" for law in own]
    return "\n".join(lines)


def run(arguments: Namespace) -> int:
    laws = [law for law in LAWS.values() if not arguments.id or selected(law.id, None, (arguments.id,))]
    if not laws:
        advice = suggestion(arguments.id, LAWS, otherwise="`unsupcheck laws` lists them.")
        raise UsageError(f"there is no law {arguments.id!r}. {advice}")
    if arguments.markdown:
        print(_markdown(laws))
        return 0
    for law in laws:
        needs = wrapped(f"Needs: {_needs(law)}.") if arguments.id else []
        print(law.id, *wrapped(law.statement), *needs, sep="\n")
    return 0
