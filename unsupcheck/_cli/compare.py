"""`unsupcheck compare`."""

import json
from dataclasses import replace
from time import perf_counter

from unsupcheck import _compare, _messages
from unsupcheck._cli.output import progress, show
from unsupcheck._compare import Comparison
from unsupcheck._files import CASE, REPORT, plain_name, write_json
from unsupcheck._messages import UsageError
from unsupcheck._report.comparison import comparison_text
from unsupcheck._run.saved import Saved, describe, document, read_case
from unsupcheck._settings import SAVED, Given, Options, Settings, Source
from unsupcheck.properties.catalogue import FUNCTIONS

_SIDES = ("old", "new")


def _sources(settings: Settings) -> tuple[Source, Source | None]:
    """One subject is both sides if an option sets them apart."""
    names: list[str | None] = [name for name in (settings.old, settings.new) if name]
    sources: list[Source] = []
    for side in _SIDES:
        command, python, params = (
            getattr(settings, f"{side}_{what}") for what in ("exec", "python", "param")
        )
        if not command and not names:
            if side == "old":
                raise UsageError("name the old subject and the new one, or one subject with variants")
            names = [sources[0].subject]
        subject = None if command else names.pop(0)
        function = settings.function if subject else None
        sources.append(Source(subject, python, command, function, params))
    if names:
        raise UsageError(f"{names[0]} is a third subject, beside the command and the other")
    old, new = sources
    alone = not (new.subject or new.command) or (old == new and not settings.new)
    return old, None if alone else new


def _command(settings: Settings) -> list[str]:
    """The same comparison again."""
    words = ["unsupcheck", "compare", *filter(None, (settings.old, settings.new))]
    words += ["--as", settings.function] if settings.function else []
    for name in ("timeout", "start_timeout"):
        words += (
            [f"--{name.replace('_', '-')}", f"{limit:g}"]
            if (limit := getattr(settings, name)) != getattr(Options(), name)
            else []
        )
    for side in _SIDES:
        for what in ("exec", "python"):
            words += [f"--{side}-{what}", value] if (value := getattr(settings, f"{side}_{what}")) else []
        for name, value in getattr(settings, f"{side}_param"):
            words += [f"--{side}-param", f"{name}={json.dumps(value)}"]
    return words + [
        word
        for name, value in settings.declared.items()
        for word in ("--declare", f"{name}={json.dumps(value)}")
    ]


def _keep(comparison: Comparison, new: Source, command: list[str]) -> None:
    folder = SAVED / f"compare-{plain_name(' '.join(command[2:]))}"
    for pair in comparison.pairs:
        law, variant = FUNCTIONS[pair.function].valid_outputs.id, pair.new.partition("__")[2] or None
        for index, one in enumerate(pair.differences):
            if one.case:
                path = folder / f"{plain_name(pair.new)}.{index + 1}.json"
                write_json(path, document(Saved(law, variant, one.case, "wrong", describe(new, {}))), CASE)
                pair.differences[index] = replace(
                    one, replay=_messages.join([*command, "--replay", path.as_posix()])
                )


def compare(given: Given) -> int:
    settings = Settings(**given)
    (old, new), saved = _sources(settings), read_case(settings.replay) if settings.replay else None
    with progress() as advance:
        comparison = _compare.compare(old, new, settings, advance, saved)
    if not saved:
        try:
            _keep(comparison, new or old, _command(settings))
        except UsageError as error:
            comparison.warnings.append(f"a case was not saved for replay: {error}")
    show(comparison_text(comparison, perf_counter() - settings.started))
    for path in settings.json:
        write_json(path, comparison.to_json(), REPORT)
    return comparison.exit_code
