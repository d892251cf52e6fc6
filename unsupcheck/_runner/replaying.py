"""One saved case, against the subject as it is now."""

from dataclasses import replace

from unsupcheck._errors import UsageError
from unsupcheck._options import Options
from unsupcheck._runner.bench import Bench, shown, without_calls
from unsupcheck._runner.calling import Caller, Line
from unsupcheck._runner.judging import Misfit, Outcome, examine, reexamine
from unsupcheck._runner.variants import title, variants
from unsupcheck._runner.verdict import Verdict
from unsupcheck._saved import Saved
from unsupcheck._transport import InProcess, Source, load
from unsupcheck.properties.catalogue import LAWS
from unsupcheck.properties.law import Law
from unsupcheck.properties.run import Declined, Refused


def _outcome(caller: Caller, law: Law, saved: Saved) -> Outcome:
    """After the probes' calls, as in a check, and then as a process's first call."""
    outcome = reexamine(caller, law, saved.case)
    if isinstance(outcome.undecided, Misfit):
        raise UsageError(
            f"the saved case does not fit {law.id} ({outcome.undecided}); run `unsupcheck check`"
        )
    if not outcome.breach:
        caller.line.transport.restart()
        outcome = reexamine(caller, law, saved.case)
    return outcome


def _why_undecided(outcome: Outcome) -> str:
    verb = {Refused: "refuses", Declined: "declines"}.get(type(outcome.undecided))  # type: ignore[arg-type]
    if verb:
        return f"the subject now {verb} it ({outcome.undecided})"
    return f"it decides nothing now ({outcome.undecided or 'more than one result is right'})"


def replay(source: Source, options: Options, saved: Saved, *, debug: bool = False) -> Verdict:
    law, bench = LAWS[saved.law], Bench(source, options)
    module = load(source) if debug else None
    try:
        offered = [v for v in variants(bench.hello(), options.declared) if v.function.name == law.function]
        variant = next((v for v in offered if v.label == saved.variant), None)
        if variant is None:
            raise UsageError(f"the subject does not define {title(law.function, saved.variant)}")
        probed, _ = bench.probe(variant)
        if (settled := without_calls(probed, law)) and not (debug and settled.breach):
            return settled
        if debug:
            debugged = probed.caller(Line(InProcess(module, debug=True), options.timeout))
            outcome = examine(debugged, [law], saved.case)[0]
        else:
            outcome = _outcome(probed.caller(bench.line), law, saved)
    finally:
        bench.close()
    verdict = Verdict(law.id, saved.variant, "passed", decided=outcome.trials, worst_ratio=outcome.ratio)
    if breach := outcome.breach:
        status = "fragile" if breach.fragile else "failed"
        return replace(
            verdict, status=status, breach=breach, counterexample=shown(breach.case.values, variant)
        )
    return verdict if outcome.trials else replace(verdict, status="undecided", reason=_why_undecided(outcome))
