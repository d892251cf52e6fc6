"""A few small calls that learn what a variant returns and which conventions it follows."""

from contextlib import suppress

from unsupcheck._engine.live import Connection, LiveSubject
from unsupcheck._engine.subject import Probed
from unsupcheck._engine.variants import Variant
from unsupcheck._model.errors import UsageError
from unsupcheck._model.verdict import Failure
from unsupcheck.fixtures.case import Case, Values
from unsupcheck.properties.evidence import UNDECIDABLE, Declined, Misbehaved, Undecided
from unsupcheck.properties.observation import Observation
from unsupcheck.properties.probing import all_labels, attempt, repeatable, single_precision


def probe(connection: Connection, variant: Variant) -> Probed:
    function, samples = variant.function, variant.function.samples()
    unknown = LiveSubject(Probed(variant, variant.declared | {"label_base": None}, frozenset()), connection)
    fits, declined = [], 0
    for index, values in enumerate(samples):
        try:
            fits.append(unknown(values))
        except Misbehaved as problem:
            if index == declined and _hopeless(unknown, problem, samples[-1]):
                traits = variant.traits(variant.declared, {*function.outputs, "repeatable"})
                fatal = Failure.of(Case(unknown.unanswered(values).arguments), problem).plain()
                return Probed(variant, variant.declared, traits, fatal=fatal)
        except Undecided as refusal:
            declined += isinstance(refusal, Declined)

    # A subject that never answered may return anything, and fails each law that it cannot serve.
    outputs = unknown.seen or set(function.outputs)
    conventions = _first_conventions(variant, fits)
    subject = LiveSubject(Probed(variant, conventions, variant.traits(conventions, outputs)), connection)
    for detect in function.probes if fits else ():
        with suppress(*UNDECIDABLE, Misbehaved):
            conventions |= detect(subject, [_read_again(fit, subject) for fit in fits]) | variant.declared
    if not fits or repeatable(subject, slow=function.slow):
        outputs = {*outputs, "repeatable"}
    return Probed(variant, conventions, variant.traits(conventions, outputs), declined == len(samples))


def _hopeless(subject: LiveSubject, problem: Misbehaved, other: Values) -> bool:
    """Whether, after the first call went wrong in this way, no other is worth making."""
    if problem.slip:
        blame = "This is a slip in the adapter, not in the mathematics."
        raise UsageError(f"{subject.variant.name}: {problem}. {blame} {problem.slip}") from None
    # A hang takes too long to confirm. A crash on one shape alone leaves the other cases worth running.
    died = problem.kind in ("crashed", "exhausted")
    return problem.kind == "hung" or (died and attempt(subject, other) is None)


def _first_conventions(variant: Variant, fits: list[Observation]) -> Values:
    """Those that are needed to read the outputs at all."""
    fields = variant.function.outputs
    found: Values = {
        "dtype": "float32" if single_precision(fields, [fit.returned for fit in fits]) else "float64"
    }
    if (labels := all_labels(fields, [fit.outputs for fit in fits])) is not None:
        found["label_base"] = int(labels.min() >= 1)
    return found | variant.declared


def _read_again(fit: Observation, subject: LiveSubject) -> Observation:
    """The same reply, under the conventions found so far."""
    again = subject.unanswered(fit.arguments)
    again.accept(fit.returned)
    return again
