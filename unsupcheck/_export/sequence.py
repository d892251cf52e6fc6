"""A sequence of calls on one object, as the function that an exported test gives its wrapper for `reuse`."""

import re
from collections.abc import Sequence

from unsupcheck._export.tracing import Untraceable
from unsupcheck._subject.worker.sequences import EXPECTED, RETURNED
from unsupcheck.properties.fit import Observation

HOOK, KEPT = "used", "kept"


def kept_by(fit: Observation, training: str) -> dict[str, str]:
    """The results that the sequence takes otherwise than the wrapper would, each as Python."""
    special = re.compile(r"X_new\[::-1\]|for row in|\.tolist\(|\b(np|pd)\.")
    kept = {name: text for name, text in fit.readers.items() if special.search(text)}
    if RETURNED in fit.extras:
        last = fit.script[_last_fit(fit.script, training)]
        kept |= {RETURNED: "trained", EXPECTED: last.replace("fit_", "", 1).partition("(")[0] + "(X)"}
    return {name: text for name, text in kept.items() if name in fit.returned or name in fit.extras}


def _last_fit(script: Sequence[str], training: str) -> int:
    callees = (training.partition("(")[0], "model.fit", "model.fit_predict", "model.fit_transform")
    return max(place for place, line in enumerate(script) if line.partition("(")[0] in callees)


def hook(fit: Observation, training: str, kept: dict[str, str], seeding: list[str], other: str) -> list[str]:
    """`training` is the wrapper's own call that fits its model, and `other` its call on other data."""
    if any(re.search(r"[(= ]\.\.\.[,)]", line) for line in fit.script):
        raise Untraceable("the wrapper hands its model something that is not among its arguments")
    script = [f"{other}  # another object" if line.startswith("#") else line for line in fit.script]
    place, callee = _last_fit(script, training), training.partition("(")[0]
    model, _, method = callee.partition(".")
    script[place : place + 1] = [*seeding, f"trained = {script[place]}"]
    script += [f"{KEPT}[{name!r}] = {text}" for name, text in kept.items()]
    own = fit.script[place].startswith(f"{callee}(")
    answer = "trained" if own else "model" if method == "fit" else training.replace("fit_", "", 1)
    script += [
        f"{callee} = lambda *_, **__: {answer}  # so that the wrapper only reads it",
        f"return {model}",
    ]
    return [*[f"{KEPT} = {{}}"] * bool(kept), "", f"def {HOOK}({model}):", *(f"    {x}" for x in script), ""]
