"""A few small calls that learn what a variant returns and which conventions it follows."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from unsupcheck._engine.live import Connection, LiveSubject
from unsupcheck._engine.subject import Probed
from unsupcheck._engine.variants import Variant
from unsupcheck._model.errors import UsageError
from unsupcheck._model.verdict import Failure
from unsupcheck.fixtures.case import Case, Values
from unsupcheck.properties.evidence import UNDECIDABLE, Declined, Misbehaved, Undecided
from unsupcheck.properties.observation import Observation
from unsupcheck.properties.probing import all_labels, attempt, half_precision, repeatable, single_precision


def _unknown(connection: Connection, variant: Variant) -> LiveSubject:
    return LiveSubject(Probed(variant, variant.declared | {"label_base": None}, frozenset()), connection)


def _rejection(subject: LiveSubject, values: Values, *, on_purpose: bool = False) -> str | None:
    """Why the call was turned down, if it was."""
    try:
        subject(values)
    except Declined as problem:
        return str(problem) or "it declined"
    except Misbehaved as problem:
        if problem.kind == "raised" and (_on_purpose(problem) or not on_purpose):
            return str(problem)
    except Undecided:
        pass
    return None


def _on_purpose(problem: Misbehaved) -> bool:
    """Whether a `raise` or an `assert` outside NumPy raised it. Without a traceback, the words must tell."""
    if not (frames := re.findall(r'^File "(.*)", line .*\n  (.*)', problem.detail, re.MULTILINE)):
        return bool(re.search("must|should|need|invalid|converge", str(problem), re.IGNORECASE))
    file, line = frames[-1]
    return "numpy" not in Path(file).parts and bool(re.search(r"\b(raise|assert)\b", line))


def probe(connection: Connection, variant: Variant) -> Probed:
    """What the subject rejects in a call that it otherwise takes is withdrawn, with a note."""
    function, notes, outputs = variant.function, [], set[str]()
    plain, usual = function.samples()[0], _unknown(connection, replace(variant, option=None))

    def rejection(changes: Values, *, on_purpose: bool = False) -> str | None:
        trying = _unknown(connection, variant)
        why = _rejection(trying, plain | changes, on_purpose=on_purpose)
        outputs.update(trying.seen)
        return why if why and not _rejection(usual, plain) else None

    if variant.option and (why := rejection({})):
        note = f"{variant.key} is not checked: {why}"
        return Probed(variant, variant.declared, frozenset(), True, notes=(note,))
    for name, field in function.controls.items():
        if field.trial and name in variant.signature.arguments - variant.signature.required:
            changes = {field.in_place_of: None, name: field.trial(plain)}
            # Where the plain call has the control already, only the value can be at fault.
            if why := rejection(changes, on_purpose=name in plain):
                notes.append(f"{variant.key} is not given {name}, since a plain call with it failed: {why}")
                variant = variant.without(name)
    for name, setting in function.form.settings.items():
        if setting.in_place_of_zero and name in variant.signature.arguments:
            zero, other = type(setting.in_place_of_zero)(0), setting.in_place_of_zero
            if (why := rejection({name: zero}, on_purpose=True)) and not rejection({name: other}):
                notes.append(f"{variant.key} gets {name} = {other:g} in place of 0, which it rejects: {why}")
                variant = replace(variant, never_zero=variant.never_zero | {name})
    return replace(_probed(connection, variant, outputs), notes=tuple(notes))


def _probed(connection: Connection, variant: Variant, seen: set[str]) -> Probed:
    function, samples, unknown = variant.function, variant.function.samples(), _unknown(connection, variant)
    fits, declined, why = [], 0, ""
    for index, values in enumerate(samples):
        try:
            fits.append(unknown(values))
        except Misbehaved as problem:
            if index == declined and _hopeless(unknown, problem, samples[-1]):
                traits = variant.traits(variant.declared, {*function.outputs, "repeatable"})
                fatal = Failure.of(Case(unknown.unanswered(values).arguments), problem).plain()
                return Probed(variant, variant.declared, traits, fatal=fatal)
        except Undecided as refusal:
            if isinstance(refusal, Declined):
                declined += 1
                why = str(refusal).removeprefix("NotImplementedError").lstrip(": ").partition("\n")[0]

    # A subject that never answered may return anything, and fails each law that it cannot serve.
    outputs = unknown.seen | seen or set(function.outputs)
    conventions = _first_conventions(variant, fits)
    subject = LiveSubject(Probed(variant, conventions, variant.traits(conventions, outputs)), connection)
    for detect in function.probes if fits else ():
        with suppress(*UNDECIDABLE, Misbehaved):
            conventions |= detect(subject, [_read_again(fit, subject) for fit in fits]) | variant.declared
    if not fits or repeatable(subject, slow=function.slow):
        outputs = {*outputs, "repeatable"}
    traits = variant.traits(conventions, outputs)
    return Probed(variant, conventions, traits, declined == len(samples), why_declined=why)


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
    replies = [fit.returned for fit in fits]
    narrow = half_precision(fields, replies) or "float32" * single_precision(fields, replies)
    found: Values = {"dtype": narrow or "float64"}
    if (labels := all_labels(fields, [fit.outputs for fit in fits])) is not None:
        found["label_base"] = int(labels.min() >= 1)
    return found | variant.declared


def _read_again(fit: Observation, subject: LiveSubject) -> Observation:
    """The same reply, under the conventions found so far."""
    again = subject.unanswered(fit.arguments)
    again.accept(fit.returned)
    return again
