"""`unsupcheck laws`."""

from argparse import Namespace

from unsupcheck._messages import UsageError, printable, suggestion
from unsupcheck._report.failure import wrapped
from unsupcheck._report.manual import laws_page, needs_text, premises_text
from unsupcheck._run.own_laws import all_laws
from unsupcheck._run.verdict import selected


def run(arguments: Namespace) -> int:
    every = all_laws(arguments.laws or ())
    laws = [law for law in every.values() if not arguments.id or selected(law.id, None, (arguments.id,))]
    if not laws:
        advice = suggestion(arguments.id, every, otherwise="`unsupcheck laws` lists them.")
        raise UsageError(f"there is no law {arguments.id!r}. {advice}")
    if arguments.markdown:
        print(printable(laws_page(laws)))
        return 0
    for law in laws:
        needs = [*wrapped(premises_text(law)), *wrapped(f"Needs: {needs_text(law)}.")] if arguments.id else []
        print(printable("\n".join([law.id, *wrapped(law.statement), *needs])))
    return 0
