"""Variants: one for each value of a repeated --param, one fed in chunks, and one given a sparse matrix."""

import re
from dataclasses import replace
from itertools import product
from typing import Any

from unsupcheck._inference.controls import outputs_on
from unsupcheck._inference.explorer import Explorer
from unsupcheck._inference.probes import WIDE, arguments, attempt
from unsupcheck._inference.reading import DATA, FORMS, Reading
from unsupcheck._model.source import Source
from unsupcheck.properties.names import PIECES

_FEEDING = ("for rows in np.split(X, np.cumsum(chunks)[:-1]):", "    model.partial_fit(rows)")


def settings(source: Source) -> dict[str, dict[str, Any]]:
    """Each combination of the values of --param, by its variant's suffix."""
    given, found = source.values, dict[str, dict[str, Any]]()
    for values in product(*given.values()):
        params = dict(zip(given, values))
        words = [v if isinstance(v, str) else f"{n}_{v}" for n, v in params.items() if len(given[n]) > 1]
        suffix = "".join("__" + re.sub(r"[^A-Za-z0-9]+", "_", word).strip("_") for word in words)
        while suffix in found or suffix.endswith("_"):  # as for -1 and 1
            suffix += str(len(found) + 1)
        found[suffix] = params
    return found


def _in_chunks(reading: Reading) -> Reading | None:
    function, target = reading.function, reading.target
    feeding = [method for method in target.methods if method.name == "partial_fit"]
    if PIECES not in function.controls or not feeding or sum(p.required for p in feeding[0].parameters) != 1:
        return None
    # What an estimator keeps of its rows, or of its steps, is of the last chunk alone.
    outputs = {
        name: text
        for name, text in reading.outputs.items()
        if "k" in function.outputs[name].axes and "m" not in function.outputs[name].axes
    }
    controls = {
        name: default for name, default in reading.controls.items() if name not in reading.calls[-1].controls
    }
    if (
        reading.calls[-1].controls.keys() & function.arguments.keys()
        or "k" in reading.calls[-1].arguments.values()
    ):
        return None  # it is told k only by the method that partial_fit stands in for
    still = ["model.reassignment_ratio = 0  # or centers are moved at random"] * any(
        p.name == "reassignment_ratio" for p in target.parameters
    )
    return replace(
        reading,
        calls=reading.calls[:1],
        between=(*still, *_FEEDING),
        after=(),
        controls={**controls, PIECES: None},
        outputs=outputs,
        conventions={**reading.conventions, "approximate": True},
        notes=("The rows go to partial_fit in chunks.",),
        suffix=f"{reading.suffix}__partial_fit",
    )


def _sparse(reading: Reading) -> Reading | None:
    """Only where the estimator says that it takes such input."""
    if "csr" not in reading.target.words and "accept_sparse" not in reading.target.words:
        return None
    before = (
        "if k == min(X.shape):",
        '    raise NotImplementedError("sparse solvers need k below min(m, d)")',
    )
    limited = reading.function.most_k(2, 1) == 1
    return replace(
        reading,
        form="csr_matrix({})",
        before=(*before * limited, *reading.before),
        notes=(),
        suffix=f"{reading.suffix}__sparse",
    )


def _answered(explorer: Explorer, variant: Reading) -> Reading | None:
    """With the outputs that its probe gave, since some are only kept by `fit`."""
    found = outputs_on(explorer, variant, arguments(variant, WIDE[0])) or {}
    fields = variant.function.outputs
    outputs = {name: text for name, text in variant.outputs.items() if name in found or fields[name].answers}
    return replace(variant, outputs=outputs) if found else None


def with_variants(explorer: Explorer, reading: Reading) -> list[Reading]:
    """A `partial_fit` that goes wrong is kept, and fails. Sparse input was only a guess from the source."""
    if not (reading.has_model and reading.form == FORMS[0] and len(reading.calls) == 2):
        return [reading]
    chunked, sparse = _in_chunks(reading), _sparse(reading)
    if DATA in reading.calls[1].arguments.values() and DATA not in reading.calls[0].arguments.values():
        reading = replace(reading, controls={**reading.controls, "X_before": "None"})
    found = [reading]
    if chunked and chunked.outputs:
        raises = not attempt(explorer, chunked, [], arguments(chunked, WIDE[0])).ok
        unread = reading.noting("partial_fit is not checked: it leaves none of these results.")
        answered = chunked if raises else _answered(explorer, chunked)
        found = [reading, answered] if answered else [unread]
    return [*found, *filter(None, [sparse and _answered(explorer, sparse)])]
