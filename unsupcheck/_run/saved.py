"""A saved case: the data that broke a law, and which subject it was."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from unsupcheck import __version__, _messages
from unsupcheck._files import (
    CASE,
    FORMAT,
    plain_name,
    read_json,
    read_versioned,
    replaceable,
    same_subject,
    write_json,
)
from unsupcheck._messages import UsageError, suggestion
from unsupcheck._settings import SAVED, Source
from unsupcheck.fixtures.case import TIERS, Case, Values, mapped
from unsupcheck.properties.catalogue import FUNCTIONS, LAWS
from unsupcheck.properties.function import Function

OWN_LAW = re.compile(r"\w+\.[A-Za-z0-9_-]{1,60}", re.ASCII)  # an id, which also names a file
_DTYPES = ("float64", "float32", "int64")
_TABLES = ("param", "variants", "declare")  # of an origin, whose other fields are strings


class Pin(NamedTuple):
    """What a failure looked like, so that another is not taken for it."""

    symptom: str | None = None  # of a call that gave no valid outputs
    error: float | None = None  # of a wrong value
    share: float | None = None  # of the cases: more than this do not break by the same fault


@dataclass(frozen=True)
class Saved:
    law: str
    variant: str | None
    case: Case
    kind: str
    origin: dict[str, Any] = field(default_factory=dict)
    reason: str = ""
    law_file: str | None = None  # where the law is, if it is a user's own
    pin: Pin = field(default_factory=Pin)
    edge: bool = False  # whether the case was an edge case before it was shrunk
    cause: str | None = None  # the likely one, or "" if none was found, or None if none was sought

    @property
    def fault(self) -> tuple[str, str | None, str, str, str]:
        """The known file holds one case for each of these."""
        return self.law, self.variant, self.case.tier, self.kind, self.pin.symptom or ""


def describe(subject: Source | Any, declared: dict[str, Any]) -> dict[str, Any]:
    """How to reach the subject again."""
    if not isinstance(subject, Source):
        name = getattr(subject, "__name__", type(subject).__name__)
        fields = {"name": name, "subject": getattr(subject, "__file__", None)}
    else:
        fields = {
            "name": subject.subject or subject.command,
            "subject": subject.subject,
            "as": subject.function,
            "param": {name: values[0] for name, values in subject.values.items() if len(values) == 1},
            "variants": {name: values for name, values in subject.values.items() if len(values) > 1},
            "exec": subject.command,
            "python": subject.python,
        }
    return {"name": ""} | {key: value for key, value in (fields | {"declare": declared}).items() if value}


def same_origin(one: dict[str, Any], other: dict[str, Any]) -> bool:
    """Whether they lead to one subject, however its file is spelled."""
    if "subject" in one and same_subject(one["subject"], other.get("subject")):
        one = one | {name: other[name] for name in ("name", "subject")}
    return one == other


def params_of(origin: dict[str, Any]) -> tuple[tuple[str, Any], ...]:
    several = ((name, value) for name, values in origin.get("variants", {}).items() for value in values)
    return (*origin.get("param", {}).items(), *several)


def replay_flags(origin: dict[str, Any]) -> str:
    """What `replay` must hear from the user: a class to construct, a command or an interpreter to start."""
    words = [origin.get("subject", "")] if "as" in origin or params_of(origin) else []
    words += ["--as", origin["as"]] if "as" in origin else []
    for name, value in params_of(origin):
        words += ["--param", f"{name}={json.dumps(value)}"]
    for name in ("exec", "python"):
        words += [f"--{name}", origin[name]] if name in origin else []
    return "".join(f" {_messages.quote(word)}" for word in words)


def plain(values: Values) -> Values:
    """Arrays as lists, and whole numbers without a decimal point."""

    def listed(name: str, array: Any) -> Any:
        whole = not (array % 1).any() and np.abs(array).max() < 2**53
        return (array.astype(np.int64) if whole else array).tolist()

    return mapped(values, listed)


def to_json(saved: Saved) -> dict[str, Any]:
    case = saved.case
    return {
        "law": saved.law,
        **({"law_file": saved.law_file} if saved.law_file else {}),
        "variant": saved.variant,
        **({"reason": saved.reason} if saved.reason else {}),
        "tier": case.tier,
        "kind": saved.kind,
        "pin": {name: value for name, value in saved.pin._asdict().items() if value is not None},
        "edge": saved.edge,
        **({} if saved.cause is None else {"cause": saved.cause}),
        "budget": "raw" if case.raw else "centered",
        "global_seed": case.seed,
        "dtype": case.values["X"].dtype.name,
        "case": plain(case.values),
    }


def _function_of(law: str, law_file: Any) -> Function:
    if law not in LAWS and not (isinstance(law_file, str) and OWN_LAW.fullmatch(law)):
        raise ValueError(f"unknown law {law!r}. {suggestion(law, LAWS, otherwise='')}")
    if (name := law.partition(".")[0]) not in FUNCTIONS:
        raise ValueError(f"unknown function {name!r}")
    return FUNCTIONS[name]


def from_json(fields: Any, where: Path) -> Saved:
    try:
        law, variant = fields["law"], fields.get("variant")
        function = _function_of(law, law_file := fields.get("law_file"))
        if (
            fields["tier"] not in TIERS
            or fields["dtype"] not in _DTYPES
            or not isinstance(variant, str | None)
        ):
            raise ValueError("its tier, dtype or variant is not valid")
        values = function.form.restored(fields["case"], fields["dtype"])
        case = Case(values, fields["tier"], fields["budget"] == "raw", int(fields["global_seed"]))
        origin = dict(fields.get("origin", {}))
        for name, value in origin.items():
            if not isinstance(value, dict if name in _TABLES else str):
                raise ValueError(f"its origin has {value!r} for {name}")
        params_of(origin)  # raises unless it can be read
        reason, pinned = str(fields.get("reason") or ""), fields["pin"]
        pin = Pin(
            *(kind(pinned[n]) if n in pinned else None for n, kind in zip(Pin._fields, (str, float, float)))
        )
        edge = case.classified().edge if fields["edge"] is None else bool(fields["edge"])
        cause = str(fields["cause"]) if "cause" in fields else None
        return Saved(law, variant, case, str(fields["kind"]), origin, reason, law_file, pin, edge, cause)
    except KeyError as error:
        raise UsageError(f"{where} holds a case without {error}") from None
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise UsageError(f"{where} holds a case that is not valid: {error}") from None


def _is_anothers(path: Path, origin: dict[str, Any]) -> bool:
    try:
        theirs = read_json(path)["origin"] if path.exists() else origin
        return not same_origin(theirs | {"declare": {}}, origin | {"declare": {}})
    except (UsageError, LookupError, TypeError):
        return False  # it is no case


def path_for(law_id: str, variant: str | None, origin: dict[str, Any], *, apart: bool = False) -> Path:
    """A subject gets a folder of its own where it would overwrite another's case."""
    name = f"{law_id}__{plain_name(variant)}.json" if variant else f"{law_id}.json"
    own = SAVED / plain_name(Path(origin.get("name", "")).as_posix() + replay_flags(origin)) / name
    return own if apart or own.exists() or _is_anothers(SAVED / name, origin) else SAVED / name


def document(saved: Saved) -> dict[str, Any]:
    return {"format": FORMAT, "version": __version__, "origin": saved.origin} | to_json(saved)


def write_case(saved: Saved, *, apart: bool = False, number: int = 0) -> Path:
    """`number` counts the further ways in which one law broke."""
    path = path_for(saved.law, saved.variant, saved.origin, apart=apart)
    if not replaceable(path, CASE):
        path = path_for(saved.law, saved.variant, saved.origin, apart=True)
    return write_json(path.with_suffix(f".{number + 1}.json") if number else path, document(saved), CASE)


def read_case(path: Path) -> Saved:
    return from_json(read_versioned(path, CASE, "case"), path)
