"""From what a subject offers to the variants that get verdicts, with the contract's names enforced."""

from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any

from unsupcheck._errors import UsageError
from unsupcheck._text import suggestion
from unsupcheck._transport import Hello, Signature
from unsupcheck.properties.catalogue import FUNCTIONS, LAWS
from unsupcheck.properties.law import Function, Law
from unsupcheck.properties.linkage.run import WARD_HEIGHTS

CONVENTIONS: dict[str, tuple[Any, ...]] = {
    "dtype": ("float64", "float32"),
    "label_base": (0, 1),
    "assignments_at": ("final", "previous"),
    "objective_at": ("final", "previous"),
    "objective": ("sum", "mean"),
    "ridge": (),  # any number from 0
    "ddof": (0, 1, None),
    "scale_ddof": (0, 1),
    "ward_height": tuple(WARD_HEIGHTS),
    "source_variance": ("unit", "free"),
    "white": (True, False),
    "algorithm": ("other",),
    "approximate": (True, False),
    "distance": ("unsquared", "squared"),
    "centered": (True, False),
    "scale": ("covariance", "correlation"),
    "empty_cluster": ("nan",),
}


@dataclass(frozen=True)
class Variant:
    name: str  # of the subject's function, such as pca__randomized
    kind: str | None  # the linkage method or covariance type
    signature: Signature
    declared: dict[str, Any]

    @property
    def function(self) -> Function:
        return FUNCTIONS[self.name.partition("__")[0]]

    @property
    def key(self) -> str:
        return f"{self.name}__{self.kind}" if self.kind else self.name

    @property
    def label(self) -> str | None:
        return self.key.partition("__")[2] or None

    @property
    def fixed_arguments(self) -> dict[str, str]:
        return {self.function.kinds[0]: self.kind} if self.function.kinds and self.kind else {}

    def laws(self, only: tuple[str, ...] = ()) -> list[Law]:
        own = (law for law in LAWS.values() if law.function == self.function.name)
        return [law for law in own if selected(law.id, self.label, only)]


def title(law_id: str, variant: str | None) -> str:
    return f"{law_id}[{variant}]" if variant else law_id


def selected(law_id: str, variant: str | None, only: tuple[str, ...]) -> bool:
    """A pattern matches a law's id, its id with the variant in brackets, or the name of its function."""
    function = law_id.partition(".")[0]
    names = (law_id, title(law_id, variant), function, f"{function}__{variant}" if variant else function)
    return not only or any(fnmatchcase(name, glob.replace("[", "[[]")) for glob in only for name in names)


def checked_conventions(where: str, conventions: Any) -> dict[str, Any]:
    if not isinstance(conventions, dict):
        raise UsageError(f"{where} must be a dict of conventions, not {conventions!r}")
    for name, value in conventions.items():
        if name not in CONVENTIONS:
            raise UsageError(f"{where}: unknown convention {name!r}. {suggestion(str(name), CONVENTIONS)}")
        if name == "ridge" and not (isinstance(value, int | float) and 0 <= value < float("inf")):
            raise UsageError(f"{where}: ridge must be a number from 0, not {value!r}")
        if name != "ridge" and value not in CONVENTIONS[name]:
            allowed = ", ".join(map(repr, CONVENTIONS[name]))
            raise UsageError(f"{where}: {name} must be one of {allowed}, not {value!r}")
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


def _variants_of(name: str, hello: Hello, declared: dict[str, Any]) -> list[Variant]:
    function, signature = FUNCTIONS[name.partition("__")[0]], hello.functions[name]
    _check_signature(name, function, signature)
    named = function.kinds and function.kinds[0] in signature.arguments
    kinds: tuple[str | None, ...] = function.kinds[1] if function.kinds and named else (None,)
    applicable = ("dtype", "approximate", *function.conventions)
    shared = {key: value for key, value in declared.items() if key in applicable} | hello.conventions.get(
        name, {}
    )
    return [
        Variant(name, kind, signature, shared | hello.conventions.get(f"{name}__{kind}", {}))
        for kind in kinds
    ]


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
    return found


def variants(hello: Hello, declared: dict[str, Any]) -> list[Variant]:
    checked_conventions("--declare", declared)
    for key, conventions in hello.conventions.items():
        checked_conventions(f"CONVENTIONS[{key!r}]", conventions)
    names = [
        name for function in FUNCTIONS for name in hello.functions if name.partition("__")[0] == function
    ]
    if not names:
        advice = " ".join(warnings(hello)) or f"Define one or more of: {', '.join(FUNCTIONS)}."
        raise UsageError(f"the subject defines no function of the contract. {advice}")
    found = [variant for name in names for variant in _variants_of(name, hello, declared)]
    keys = {*names, *(variant.key for variant in found)}
    for key in hello.conventions.keys() - keys - FUNCTIONS.keys():
        raise UsageError(
            f"CONVENTIONS names {key!r}, which the subject does not define. {suggestion(key, keys)}"
        )
    return found
