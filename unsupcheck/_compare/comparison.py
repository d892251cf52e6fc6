"""A whole comparison: which variants are paired, and what each pair is given."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from itertools import chain, groupby, islice

from unsupcheck._compare import starts
from unsupcheck._compare.one_case import Pair, answer, difference_on
from unsupcheck._engine.cases import Cases
from unsupcheck._engine.engine import Engine
from unsupcheck._engine.live import LiveSubject
from unsupcheck._engine.shrinking import Shrinker
from unsupcheck._engine.variants import Variant
from unsupcheck._model.differences import Compared, Comparison, Difference
from unsupcheck._model.errors import UsageError
from unsupcheck._model.options import Options
from unsupcheck._model.saved import Saved
from unsupcheck._model.source import Source
from unsupcheck._model.verdict import Failure, selected
from unsupcheck.fixtures.case import Case
from unsupcheck.properties.evidence import UNDECIDABLE
from unsupcheck.properties.fields import Clusters, Points
from unsupcheck.properties.names import START
from unsupcheck.subjects import oracle

_EFFORT = 4  # times the cases of a law, since this one experiment has to show everything
_SHRINKING = 60  # tries, each of up to 18 calls
_MOST_ROWS = 1500
_MOST_DEATHS = 3


def _kind(variant: Variant) -> tuple[str, str, str]:
    return variant.function_name, variant.choice or "", variant.option or ""


def _paired(old: list[Variant], new: list[Variant] | None) -> Iterator[tuple[Variant, Variant]]:
    """By name, or else the one of its kind. In a single subject, the first of each kind with the others."""
    for _, (first, *others) in groupby(sorted(old, key=_kind), _kind):
        if new is None:
            yield from ((first, other) for other in others)
            continue
        alike = [variant for variant in new if _kind(variant) == _kind(first)]
        named = [(one, other) for one in (first, *others) for other in alike if one.key == other.key]
        yield from named or [(first, other) for other in alike]


def _fitting(pair: Pair) -> Callable[[Case], Case]:
    """A case keeps the controls that both take, so that each has its own default for the rest."""
    function, signatures = pair.old.function, [side.variant.signature for side in (pair.old, pair.new)]
    shared = signatures[0].arguments & signatures[1].arguments

    def fitted(case: Case) -> Case:
        values = {n: v for n, v in case.values.items() if n in shared or n not in function.controls}
        for side in (pair.old, pair.new):
            values |= side.probed.fitted(function.single, case.having(values)).values
        return case.having(values)

    return fitted


def _conventions(pair: Pair) -> Iterator[Difference]:
    old, new = pair.old.probed.conventions, pair.new.probed.conventions
    for name, convention in pair.old.function.all_conventions.items():
        if convention.detected and name in old and name in new and old[name] != new[name]:
            yield Difference("convention", name, old[name], new[name])


def _died(found: Difference) -> bool:
    """Each such call costs a new process."""
    return found.kind == "exception" and bool({found.old, found.new} & {"hung", "crashed", "exhausted"})


def _sort(found: Difference) -> tuple[str, ...]:
    """Differences of one sort are shown once."""
    return (found.what, found.old, found.new) if found.kind == "exception" else (found.what,)


def _shrunk(pair: Pair, found: Difference) -> Difference:
    def retry(case: Case) -> Failure | None:
        again = difference_on(pair, case)
        return Failure(case, again.what, observed=again) if again and _sort(again) == _sort(found) else None

    assert found.case
    required = pair.old.variant.signature.required | pair.new.variant.signature.required
    spare = [
        name for name in pair.old.form.spare(found.case.values, in_one_call=True) if name not in required
    ]
    start = Failure(found.case, found.what, observed=found)
    budget = 0 if _died(found) else _SHRINKING
    return replace(
        Shrinker(start, pair.old.function, retry, budget).shrunk(spare).observed, count=found.count
    )


def _with_the_oracle(pair: Pair, found: Difference) -> Difference:
    """Where no random start has a say."""
    case, function = found.case, pair.old.function
    if found.kind != "value" or not case or (function.comparing.trials and START not in case.values):
        return found
    with closing(Engine(oracle, Options())) as engine, suppress(*UNDECIDABLE):
        for variant in (v for v in engine.variants() if _kind(v) == _kind(pair.old.variant)):
            reference = Pair(pair.old, engine.subject(variant))
            # Places and labels are the same under any convention.
            plain = isinstance(function.outputs.get(found.what), Points | Clusters)
            if {"textbook", "euclidean"} <= pair.old.traits and (plain or not any(_conventions(reference))):
                return replace(found, oracle=answer(reference.new, case).outputs.get(found.what))
    return found


def _compared(pair: Pair, options: Options, only: Case | None) -> Compared:
    function, fitted = pair.old.function, _fitting(pair)
    result = Compared(function.name, pair.old.variant.key, pair.new.variant.key, wanted=1)
    cases = Cases(pair.old.probed, replace(function.single, effort=_EFFORT), options)
    trials = starts.datasets(pair, cases, fitted)
    pair = replace(pair, same_starts=starts.have_the_same_starts(pair, trials))
    if only:
        stream: Iterator[Case] = iter([only])
    else:
        result.differences += _conventions(pair)
        large = chain.from_iterable(
            cases.of_size(size)
            for size in cases.sizes()
            if size.rows <= _MOST_ROWS and (size.k or 0) < 20 and size.columns <= 64 and not size.far
        )
        fixed = (case for case in cases.fixed() if case.tier != "extreme")
        stream = map(fitted, chain(fixed, islice(cases.generated(), cases.goal), large))
        result.wanted = cases.goal // _EFFORT
    found: dict[tuple[str, ...], list[Difference]] = {}
    before, deaths = [side.connection.seconds for side in (pair.old, pair.new)], 0
    for case in filter(pair.comparable, stream):
        with suppress(*UNDECIDABLE):
            difference = pair.difference(case)
            result.decided += 1
            if difference:
                found.setdefault(_sort(difference), []).append(difference)
                deaths += _died(difference)
        if deaths >= _MOST_DEATHS:
            break
    if not (pair.same_starts or only):
        result.trials, unlike = starts.by_the_objective(pair, trials)
        result.differences += filter(None, [unlike])
    result.seconds = pair.old.connection.seconds - before[0], pair.new.connection.seconds - before[1]
    for alike in sorted(found.values(), key=len, reverse=True):
        smallest = replace(min(alike, key=lambda one: one.case.X.size if one.case else 0), count=len(alike))
        result.differences.append(_with_the_oracle(pair, smallest if only else _shrunk(pair, smallest)))
    lone = (pair.old.traits ^ pair.new.traits) & {*function.controls, *function.outputs}
    result.notes += [f"Only one of them has {', '.join(sorted(lone))}, which is not compared."] * bool(lone)
    if result.trials and not result.decided:
        result.notes.append(
            f"They share no start, so only the objective was compared. Give both {START} to compare values."
        )
    return result


def compare(
    old: Source,
    new: Source | None,
    options: Options,
    progress: Callable[[str, int, int], None],
    saved: Saved | None = None,
) -> Comparison:
    """With `saved`, on that case alone."""
    names = [source.subject or source.command or "" for source in (old, new or old)]
    comparison = Comparison(names[0], names[1], options.seed)
    with ExitStack() as stack:
        engines = [stack.enter_context(closing(Engine(source, options))) for source in (old, new or old)]
        offered = [
            [v for v in engine.variants() if selected(v.function.valid_outputs.id, v.label, options.only)]
            for engine in engines
        ]
        pairs = list(_paired(offered[0], offered[1] if new else None))
        if saved:
            pairs = [
                (a, b)
                for a, b in pairs
                if (b.function.valid_outputs.id, b.label) == (saved.law, saved.variant)
            ]
        if not pairs:
            raise UsageError(
                "the two have no function in common"
                if new
                else "the subject has no two variants of a function"
            )
        alone = {v.key for side in offered for v in side} - {v.key for pair in pairs for v in pair}
        if alone and new and not saved:
            comparison.warnings.append(f"only one side has {', '.join(sorted(alone))}.")
        for variants in pairs:
            progress(variants[1].key, len(comparison.pairs), len(pairs))
            sides: list[LiveSubject] = [engine.subject(variant) for engine, variant in zip(engines, variants)]
            if not all(side.probed.declined for side in sides):
                comparison.pairs.append(
                    _compared(Pair(sides[0], sides[1]), options, saved.case if saved else None)
                )
    return comparison
