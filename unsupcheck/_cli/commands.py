"""`unsupcheck replay`, `export`, `accept`, `laws` and `new`."""

import sys
from dataclasses import replace
from pathlib import Path

from unsupcheck import _messages
from unsupcheck._cli.output import show
from unsupcheck._files import TEST, require_replaceable, write_text
from unsupcheck._messages import UsageError, printable, suggestion
from unsupcheck._new import write_inferred, write_subject
from unsupcheck._report.failure import failure_text, wrapped
from unsupcheck._report.manual import laws_page, needs_text, premises_text
from unsupcheck._run import known as known_file
from unsupcheck._run.driver import Check
from unsupcheck._run.own_laws import all_laws
from unsupcheck._run.saved import Saved, describe, params_of, read_case, replay_flags
from unsupcheck._run.verdict import Verdict, selected, title
from unsupcheck._settings import DEFAULT_KNOWN, Given, Settings, Source, configured


def _from_the_file(saved: Saved, settings: Settings, doing: str) -> Source:
    """The file may name a module. A command or a class has to come from the user, or their pyproject.toml."""
    origin = saved.origin | ({"python": settings.python} if settings.python else {})
    unheard = {name: value for name, value in saved.origin.items() if name != "python" or not settings.python}
    if flags := replay_flags(unheard):
        config = Settings(**configured())
        names = (config.subject, *config.more) if config.subject or config.command else ()
        if flags not in (replay_flags(describe(replace(config.source, subject=name), {})) for name in names):
            raise UsageError(
                f"{doing} starts no command and constructs no class that only the case file names. "
                f"If you trust it, add:{flags}"
            )
    if "exec" in origin:
        return Source(command=origin["exec"])
    if not (subject := origin.get("subject")):
        raise UsageError(f"{settings.case} does not say where its subject is; name it after the file")
    if _is_no_subject(subject):
        raise UsageError(f"{subject} is no subject to load on a case file's word; name it after the file")
    return Source(subject, origin.get("python"), None, origin.get("as"), params_of(origin))


def _is_no_subject(subject: str) -> bool:
    """Importing these may run a program."""
    parts = subject.partition(":")[0].split(".")
    in_the_library = parts[-1] != "py" and parts[0] in sys.stdlib_module_names
    return in_the_library or "__main__" in subject


def _why(verdict: Verdict) -> str:
    if verdict.refused or verdict.declined:
        return f"the subject now {'refuses' if verdict.refused else 'declines'} it ({verdict.reason})"
    return f"it decides nothing now ({verdict.reason or 'more than one result is right'})"


def _case_and_check(settings: Settings, doing: str) -> tuple[Saved, Check]:
    saved = read_case(settings.case)
    named = settings.subject or settings.command
    subject = settings.source if named else _from_the_file(saved, settings, doing)
    if settings.pdb and subject.python:
        raise UsageError("--pdb runs the subject in this interpreter, so it does not go with --python")
    declared = saved.origin.get("declare", {}) | settings.declared
    laws = settings.laws or tuple(filter(None, [saved.law_file]))
    # With `generated_only` no known file is read.
    return saved, Check(subject, replace(settings, declared=declared, laws=laws, generated_only=True))


def export(given: Given) -> int:
    from unsupcheck import _export

    settings = Settings(**given)
    saved, check = _case_and_check(settings, "export")
    path = settings.output or Path(f"{_export.name_for(saved)}.py")
    require_replaceable(path, TEST, " Name another file with -o.")
    text, copied = _export.export(check, saved, path)
    write_text(path, text, TEST)
    note = f" It holds a copy of {check.subject.subject}, which imports unsupcheck." * copied
    print(printable(f"Wrote {path}, which fails now.{note} Run it with: pytest {_messages.quote(str(path))}"))
    return 0


def replay(given: Given) -> int:
    settings = Settings(**given)
    saved, check = _case_and_check(settings, "replay")
    verdict = check.replay(saved, debug=settings.pdb)
    if verdict.failure:
        show(failure_text(verdict))
        return 1
    if verdict.status == "passed":
        show(printable(f"OK: {verdict.title} holds on this case."))
    else:
        reason = _why(verdict) if verdict.status == "undecided" else verdict.reason
        show(
            printable(
                f"{verdict.status.upper()}: {verdict.title} is no longer broken on this case: {reason}."
            )
        )
    return 0


def accept(given: Given) -> int:
    settings = Settings(**given)
    if not settings.failed and not settings.baseline:
        raise UsageError("name a law to accept, or give --baseline")
    parts, added = known_file.accept(
        tuple(settings.failed), settings.reason, settings.known, baseline=settings.baseline
    )
    for entry in added:
        whose = f" for {entry.origin['name']}" if len(parts) > 1 else ""
        print(printable(f"Accepted {title(entry.law, entry.variant)}{whose} on {entry.case.tier} data."))
    path, subjects = parts[0].path, f" of {len(parts)} subjects" * (len(parts) > 1)
    failures, checked = sum(len(part.failures) for part in parts), sum(len(part.checked) for part in parts)
    usage = "" if path == DEFAULT_KNOWN else f" Check with --known {_messages.quote(str(path))}"
    print(f"Wrote {path}: {failures} known, {checked} laws{subjects} in the baseline.{usage}")
    return 0


def laws(given: Given) -> int:
    settings = Settings(**given)
    every = all_laws(settings.laws)
    chosen = [law for law in every.values() if not settings.id or selected(law.id, None, (settings.id,))]
    if not chosen:
        advice = suggestion(settings.id or "", every, otherwise="`unsupcheck laws` lists them.")
        raise UsageError(f"there is no law {settings.id!r}. {advice}")
    if settings.markdown:
        print(printable(laws_page(chosen)))
        return 0
    for law in chosen:
        needs = [*wrapped(premises_text(law)), *wrapped(f"Needs: {needs_text(law)}.")] if settings.id else []
        print(printable("\n".join([law.id, *wrapped(law.statement), *needs])))
    return 0


def new(given: Given) -> int:
    settings = Settings(**given)
    function = settings.template or settings.function
    if settings.code and settings.language == "python":
        path, command = write_inferred(
            Source(settings.code, settings.python, None, function, settings.params), settings.output
        )
        print(printable(f"Wrote {path}. Check it with:\n  {command}"))
    elif function and not settings.code:
        path, command = write_subject(function, settings.language, settings.output)
        print(f"Wrote {path}. Put your own call where it says, then run:\n  {command}")
    else:
        raise UsageError("name a function, such as `unsupcheck new kmeans`, or give Python code with --from")
    return 0
