"""What the name and the value of an option say of its meaning.

Each pattern is a regular expression for one of the words of a name or a value.
"""

import re
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any

from unsupcheck.fixtures.case import Values
from unsupcheck.properties.function import Function
from unsupcheck.properties.law import Law
from unsupcheck.properties.names import plain, words_of

_OUTSIDE = (
    "paths?|files?|filename|dir|directory|folder|devices?|gpu|cuda|jobs?|threads?|threaded|workers?|cores"
    "|process(es)?|multiprocess.*|parallel.*|distributed|url|host|server|cache|memory|mmap|save.*|write.*|dump.*"
    "|export.*|output|download|delete|remove|upload|send|verbos.*|debug|log|logging|logger|plot.*|show.*|display"
    "|draw|visuali.*|animate|progress|print.*|quiet|silent"
)
_OUTSIDE_VALUES = "cuda.*|gpu|mps|tpu|dask|ray|spark|loky|multiprocessing|https?"
_IMPLEMENTATION = (
    "algorithm|algo|solver|svd|eig|eigen|backend|engine|impl.*|normalizer|contrast|nonlinearity|fun"
)
_START = "init.*|start|seeding"
_COPY = "copy|inplace|overwrite"
_MODEL = (
    "metric|dist|distance|affinity|similarity|norm|kernel|rotat.*|whiten.*|normali[sz].*|standardi[sz].*|scal.*"
    "|cent(er|re)(ed|ing)?|demean|prior|penal.*|regulari.*|constrain.*|spherical|balanced?|robust|outliers?"
    "|trim|clip|drop|prune|merge|split|weighted|weighting|soft|fuzzy|sparse|cov|covariance|missing|freeze|frozen"
    "|fixed|update|params|loss|objective|cosine|manhattan|median|medoids?"
)
_APPROXIMATE = (
    "approx.*|randomi[sz]ed|stochastic|sketch.*|mini.*|online|incremental|sampl.*|subsampl.*|sgd|power"
)
_TEXTBOOK = "lloyd|elkan|hamerly|yinyang|naive|full|exact|em|auto"


class Kind(Enum):
    IMPLEMENTATION = auto()  # it must keep the mathematics
    MODEL = auto()  # it is held only to what survives any model
    UNCLEAR = auto()  # its behavior on easy data decides


def _says(pattern: str, text: Any) -> bool:
    return any(re.fullmatch(pattern, word) for word in words_of(re.sub(r"\W", "_", str(text))))


def reaches_outside(name: str, value: Any) -> bool:
    """Such as a path, a device or a count of jobs."""
    return _says(_OUTSIDE, name) or _says(_OUTSIDE_VALUES, value) or bool(re.search(r"[/\\]", str(value)))


def allows_overwriting(name: str) -> bool:
    return _says(_COPY, name)


def _promises(function: Function, value: Any) -> list[Mapping[str, object]]:
    known = {**function.names.promising, **function.names.option_values}
    return [own for pattern, own in known.items() if re.search(pattern, plain(str(value)))]


def kind_of(function: Function, name: str, value: Any) -> Kind:
    if _promises(function, value) or _says(f"{_IMPLEMENTATION}|{_START}|{_COPY}", name):
        return Kind.MODEL if _says(_MODEL, value) else Kind.IMPLEMENTATION
    return Kind.MODEL if _says(_MODEL, name) or _says(_MODEL, value) else Kind.UNCLEAR


def conventions_under(function: Function, name: str, value: Any) -> Values:
    """What the value declares by its name. None undoes what the default's name declared."""
    undone = (
        {n: None for own in function.names.promising.values() for n in own} if _says(_START, name) else {}
    )
    named = value if isinstance(value, str) else name * bool(value)
    approximate = {"approximate": True} if _says(_APPROXIMATE, named) and not _says(_START, name) else {}
    promised = {convention: v for own in _promises(function, value) for convention, v in own.items()}
    return undone | promised | approximate


def applies_under(function: Function, law: Law, name: str, value: Any) -> bool:
    kind = kind_of(function, name, value)
    if law.name == "inputs-untouched":
        return not allows_overwriting(name)
    if law.name == "sequences":
        return not _says(f"warm|{_COPY}", name)
    if kind is Kind.MODEL:
        return survives_any_model(law)
    # The laws that count good optima say nothing of a start that is poor on purpose.
    return not law.on.repeated or not _says(f"{_START}|{_COPY}", name)


def gives_the_same_results(function: Function, name: str, value: Any) -> bool:
    """As the default does, and not only results that are as right."""
    textbook = _says("algorithm|algo", name) and _says(_TEXTBOOK, value)
    return (textbook or _says("solver|backend|engine|impl.*", name)) and not conventions_under(
        function, name, value
    )


def survives_any_model(law: Law) -> bool:
    return not law.on_values


def must_hold_on_easy_data(function: Function, law: Law, name: str, value: Any) -> bool:
    """Otherwise an option under which it does not is taken to change the model."""
    another_step = "textbook" in law.needed and isinstance(value, str) and not _says(_TEXTBOOK, value)
    return kind_of(function, name, value) is Kind.IMPLEMENTATION and not another_step
