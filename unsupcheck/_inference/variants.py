"""Further ways to feed an estimator: in chunks, and with a sparse matrix. Each is a variant."""

from dataclasses import replace

from unsupcheck._inference.controls import outputs_on
from unsupcheck._inference.explorer import Explorer
from unsupcheck._inference.probes import WIDE, arguments
from unsupcheck._inference.reading import FORMS, Reading
from unsupcheck.properties.names import PIECES

_FEEDING = ("for rows in np.split(X, np.cumsum(chunks)[:-1]):", "    model.partial_fit(rows)")


def _in_chunks(reading: Reading) -> Reading | None:
    function, target = reading.function, reading.target
    if PIECES not in function.controls or all(method.name != "partial_fit" for method in target.methods):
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
        suffix="__partial_fit",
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
        suffix="__sparse",
    )


def with_variants(explorer: Explorer, reading: Reading) -> list[Reading]:
    """Those whose probe returns all their outputs."""
    found = [reading]
    if reading.has_model and reading.form == FORMS[0] and len(reading.calls) == 2:
        for variant in filter(None, (_in_chunks(reading), _sparse(reading))):
            outputs = outputs_on(explorer, variant, arguments(variant, WIDE[0])) or {}
            wanted = {name for name in variant.outputs if not variant.function.outputs[name].answers}
            found += [variant] * bool(wanted and wanted <= outputs.keys())
    return found
