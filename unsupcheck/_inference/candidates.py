"""Which of a module's classes and functions may be an implementation, going by their names."""

import re

from unsupcheck._inference.arguments import roles_in
from unsupcheck._inference.calls import training_methods
from unsupcheck._inference.explorer import Callee
from unsupcheck.properties.function import Function
from unsupcheck.properties.names import plain, words_of

# A name with one of these words is of a helper, or of a comparison with a library.
_HELPERS = re.compile(
    "plot.*|visuali.*|show|draw|display|animate|print|test.*|demo|main|example|elbow|compare|evaluate|accuracy"
    "|load|save|init.*|step|update|assign.*|predict|inverse|reconstruct.*|skl.*|scikit|scipy|library|sample"
    "|generate|cost|loss|inertia|error|distance|optimal|image|compress.*"
)


def is_named_for(function: Function, name: str) -> bool:
    names, spelled = function.names, (plain(name), *words_of(name))
    other = names.other_models and re.search(names.other_models, plain(name))
    return not other and any(re.search(names.called, word) for word in spelled)


def is_one_of(function: Function, callee: Callee) -> bool:
    """By its own name, or by that of the estimator which it inherits from."""
    return is_named_for(function, callee.name) or is_named_for(function, callee.estimator)


def is_mentioned(function: Function, text: str) -> bool:
    def found(pattern: str) -> bool:
        return bool(pattern and re.search(rf"(?<![\w+/])({pattern})", text, re.IGNORECASE))

    return found(function.names.mentions) and not found(function.names.other_models)


def _could_be(function: Function, callee: Callee) -> bool:
    other = function.names.other_models and re.search(function.names.other_models, plain(callee.name))
    return not other and not any(map(_HELPERS.fullmatch, words_of(callee.name)))


def _takes_the_arguments(function: Function, callee: Callee) -> bool:
    if callee.is_class:
        return bool(training_methods(function, callee))
    roles = roles_in(function, callee)
    return roles >= function.arguments.keys() or ("X" in roles and len(callee.parameters) > 2)


def candidates(function: Function, callees: list[Callee], *, expected: bool) -> list[Callee]:
    """Where the function is `expected` to be there, a name need not say so."""
    possible = [callee for callee in callees if _could_be(function, callee)]
    named = [callee for callee in possible if is_one_of(function, callee)]
    if named or not expected:
        return named
    fitting = [callee for callee in possible if _takes_the_arguments(function, callee)]
    return [
        one for one in fitting if not any(one.name in other.words for other in fitting if other is not one)
    ]


def plainly_named(function: Function, callee: Callee) -> bool:
    return plain(callee.name) == plain(function.name)
