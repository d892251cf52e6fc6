"""From what a subject offers to the variants that get verdicts, with the contract's names enforced."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache, cached_property
from itertools import combinations
from typing import Any

from unsupcheck._model.errors import UsageError
from unsupcheck._model.text import suggestion
from unsupcheck._model.verdict import selected
from unsupcheck._transport import Hello, Signature
from unsupcheck.fixtures.case import Values, without
from unsupcheck.properties.catalogue import FUNCTIONS
from unsupcheck.properties.conventions import Facts
from unsupcheck.properties.function import Function
from unsupcheck.properties.law import Law

_CONSTANTS = ("CONVENTIONS", "VERSIONS")


@dataclass(frozen=True)
class Variant:
    name: str  # of the subject's function, with its suffix if it has one
    choice: str | None  # the value of the argument that chooses what is computed
    signature: Signature
    declared: Values
    option: str | None = None  # the value of a second such argument, unless it is the usual one
    never_zero: frozenset[str] = frozenset()  # the controls for which the subject rejects 0

    @cached_property
    def function_name(self) -> str:
        return self.name.partition("__")[0]

    @property
    def function(self) -> Function:
        return FUNCTIONS[self.function_name]

    @property
    def key(self) -> str:
        return "__".join(filter(None, (self.name, self.choice, self.option)))

    @property
    def label(self) -> str | None:
        return self.key.partition("__")[2] or None

    def facts(self, conventions: Values) -> Facts:
        form = self.function.form
        pairs = (form.choice, self.choice), (form.option, self.option)
        chosen = {field[0]: value for field, value in pairs if field and value}
        return Facts(conventions, self.signature.required, chosen, self.never_zero)

    def without(self, control: str) -> "Variant":
        return replace(
            self, signature=replace(self.signature, arguments=self.signature.arguments - {control})
        )

    def traits(self, conventions: Values, outputs: Iterable[str]) -> frozenset[str]:
        return frozenset(
            {*self.signature.arguments, *outputs, *self.function.traits_of(self.facts(conventions))}
        )

    def laws(self, among: Iterable[Law], only: tuple[str, ...] = ()) -> list[Law]:
        return [
            law for law in among if law.function == self.function_name and selected(law.id, self.label, only)
        ]


@cache
def _allowed_values() -> dict[str, list[Any]]:
    """Those of any function, since one declaration may be meant for several."""
    allowed: dict[str, list[Any]] = {}
    for function in FUNCTIONS.values():
        for name, convention in function.all_conventions.items():
            allowed[name] = list(dict.fromkeys([*allowed.get(name, ()), *convention.values]))
    return allowed


def checked_conventions(where: str, conventions: Any) -> dict[str, Any]:
    if not isinstance(conventions, dict):
        raise UsageError(f"{where} must be a dict of conventions, not {conventions!r}")
    allowed = _allowed_values()
    for name, value in conventions.items():
        if name not in allowed:
            raise UsageError(f"{where}: unknown convention {name!r}. {suggestion(str(name), allowed)}")
        if value is None:
            continue
        if not allowed[name] and not (isinstance(value, int | float) and 0 <= value < float("inf")):
            raise UsageError(f"{where}: {name} must be a number from 0, not {value!r}")
        several = any(getattr(f.all_conventions.get(name), "several", False) for f in FUNCTIONS.values())
        if several and not (
            isinstance(value, list | tuple) and value and all(v in allowed[name] for v in value)
        ):
            raise UsageError(
                f"{where}: {name} must be a list out of {', '.join(allowed[name])}, not {value!r}"
            )
        if allowed[name] and not several and value not in allowed[name]:
            raise UsageError(
                f"{where}: {name} must be one of {', '.join(map(repr, allowed[name]))}, not {value!r}"
            )
    return conventions


def _check_signature(name: str, function: Function, signature: Signature) -> None:
    contract = (*function.arguments, *function.controls)
    for argument in sorted(signature.required - set(contract)):
        raise UsageError(
            f"{name} requires an unknown argument {argument!r}. {suggestion(argument, contract)}"
        )
    for argument in function.arguments:
        if argument not in signature.arguments:
            raise UsageError(
                f"{name} must take the arguments ({', '.join(function.arguments)}); {argument} is missing"
            )


def _declared_for(key: str, hello: Hello, everywhere: Values) -> Values:
    """A function's entry holds for its variants too. A variant's own entry wins, and --declare over both.

    None undoes a value.
    """
    function, *suffixes = key.split("__")
    found: Values = {}
    for count in range(len(suffixes) + 1):
        for chosen in combinations(suffixes, count):
            found |= hello.conventions.get("__".join([function, *chosen]), {})
    found |= everywhere
    return {
        name: value for name, value in found.items() if value is not None or None in _allowed_values()[name]
    }


def _variants_of(name: str, hello: Hello, declared: dict[str, Any]) -> list[Variant]:
    function, signature = FUNCTIONS[name.partition("__")[0]], hello.functions[name]
    _check_signature(name, function, signature)
    choice, option = function.form.choice, function.form.option
    shared = {key: value for key, value in declared.items() if key in function.all_conventions}
    listing = choice[1].declared_as if choice else ""
    choices: Iterable[str | None] = [None]
    if choice and choice[0] in signature.arguments:
        choices = dict.fromkeys(_declared_for(name, hello, shared).get(listing, choice[1].values))
    found = [Variant(name, value, signature, {}) for value in choices]
    if option and option[0] in signature.arguments:
        others = option[1].values[1:]
        found += [replace(v, option=o) for o in others for v in found if option[1].suits(o, v.choice)]
    return [replace(v, declared=without(_declared_for(v.key, hello, shared), listing)) for v in found]


def warnings(hello: Hello) -> list[str]:
    """Names that are nearly the contract's, and so probably meant to be."""
    found = []
    for name, signature in hello.functions.items():
        base = name.partition("__")[0]
        if base not in FUNCTIONS:
            for near in get_close_matches(base.lower(), FUNCTIONS, n=1, cutoff=0.75):
                found.append(f"{name} is not checked. Did you mean {near!r}?")
            continue
        contract = (*FUNCTIONS[base].arguments, *FUNCTIONS[base].controls)
        for argument in sorted(signature.arguments - set(contract)):
            for near in get_close_matches(argument, set(contract) - signature.arguments, n=1, cutoff=0.75):
                found.append(f"{name} is never given {argument!r}. Did you mean {near!r}?")
    return found + list(_unread(hello))


def _unread(hello: Hello) -> Iterator[str]:
    defined = {name.partition("__")[0] for name in hello.functions}
    for name, kind in hello.unread.items():
        if kind == "imported" and name.partition("__")[0] in FUNCTIONS.keys() - defined:
            yield f"{name} is imported, so it is not checked. To check it, wrap it or list it in __all__."
        elif kind == "dict" and name not in _CONSTANTS:
            for near in get_close_matches(name.upper(), _CONSTANTS, n=1, cutoff=0.85):
                yield f"{name} is not read. Did you mean {near!r}?"


def variants(hello: Hello, declared: dict[str, Any]) -> list[Variant]:
    checked_conventions("--declare", declared)
    for key, conventions in hello.conventions.items():
        checked_conventions(f"CONVENTIONS[{key!r}]", conventions)
    names = [
        name for function in FUNCTIONS for name in hello.functions if name.partition("__")[0] == function
    ]
    if not names:
        advice = (
            " ".join(warnings(hello))
            or f"Say what it computes with --as FUNCTION, or define one of: {', '.join(FUNCTIONS)}."
        )
        raise UsageError(f"the subject defines no function of the contract. {advice}")
    found = [variant for name in names for variant in _variants_of(name, hello, declared)]
    keys = {*names, *(variant.key for variant in found)}
    for key in hello.conventions.keys() - keys - FUNCTIONS.keys():
        raise UsageError(
            f"CONVENTIONS names {key!r}, which the subject does not define. {suggestion(key, keys)}"
        )
    return found
