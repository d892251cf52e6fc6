"""`unsupcheck new`: a subject that runs as it is and shows where the user's call goes."""

import difflib
import shlex
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from unsupcheck._errors import UsageError


class _Language(NamedTuple):
    suffix: str
    runner: str | None


class _Interface(NamedTuple):
    controls: str
    outputs: str


LANGUAGES = {
    "python": _Language(".py", None),
    "r": _Language(".R", "Rscript"),
    "javascript": _Language(".mjs", "node"),
}
_PCA = _Interface("X_new", "components (k, d), variances (k), ratios (k), scores (m, k), transformed")
_INTERFACES = {
    "kmeans": _Interface(
        "init (k, d), max_iter, tol, seed, n_init, sample_weight, X_new",
        "labels (m), centers (k, d), inertia, n_iter, predicted",
    ),
    "silhouette": _Interface("", "one value for each row, or their mean"),
    "calinski_harabasz": _Interface("", "a number"),
    "linkage": _Interface("k", "merges (SciPy's linkage matrix, numbered from 0), labels (the cut into k)"),
    "gmm": _Interface(
        "init (weights, means, covariances), max_iter, tol, ridge, seed, n_init, covariance_type, X_new",
        "weights (k), means (k, d), covariances (k, d, d), log_likelihood, responsibilities (m, k), "
        "labels (m), n_iter, converged, predicted",
    ),
    "factor_analysis": _Interface(
        "init (loadings, noise), max_iter, tol, seed",
        "loadings (d, k), noise (d variances), log_likelihood, scores (m, k)",
    ),
    "pca": _PCA,
    "standardized_pca": _PCA,
    "ica": _Interface("seed", "sources (m, k), unmixing (k, d), mixing (d, k)"),
}


def write_subject(function: str, language: str, path: Path | None = None) -> tuple[Path, str]:
    """Write a new subject file. Return its path and the command that checks it."""
    _require_known("function", function, _INTERFACES)
    _require_known("language", language, LANGUAGES)
    suffix, runner = LANGUAGES[language]
    path = path or Path(f"{function}_subject{suffix}")
    name = shlex.quote(("./" if str(path).startswith("-") else "") + path.as_posix())
    target = f"--exec {shlex.quote(f'{runner} {name}')}" if runner else name
    command = f"unsupcheck check {target}"
    text = _render(f"subject{suffix}.j2", function=function, command=command, interface=_INTERFACES[function])
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise UsageError(f"{path} already exists, and is left as it is") from None
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    return path, command


def _require_known(kind: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        nearest = "".join(f" Did you mean {match}?" for match in difflib.get_close_matches(name, known, 1))
        raise UsageError(f"unknown {kind} {name!r}; the choices are {', '.join(known)}.{nearest}")


def _render(template: str, **values: object) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(template).render(values)
