"""How much can be judged whole, and the seeded samples that stand in past that."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from unsupcheck._audit.job import Job
from unsupcheck._errors import UsageError
from unsupcheck.oracle import silhouette
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.properties.evidence import FALSE_ALARM, LIMIT
from unsupcheck.properties.scores.silhouette import SilhouetteRun

MOST_ROWS = {"silhouette": 50_000, "linkage": 12_000}
MOST_RESPONSIBILITIES = 10_000_000
MOST_CLUSTERS = 10_000  # for k-means


def check_size(job: Job, sample: int | None) -> None:
    name, m = job.function.name, len(job.arguments["X"])
    if name == "gmm" and m * job.arguments["k"] > MOST_RESPONSIBILITIES:
        raise UsageError(
            f"{m:,} rows times {job.arguments['k']:,} components is past the limit of "
            f"{MOST_RESPONSIBILITIES:,} for a mixture."
        )
    if name == "kmeans" and job.arguments["k"] > MOST_CLUSTERS:
        raise UsageError(
            f"the result has {job.arguments['k']:,} clusters, and the limit is {MOST_CLUSTERS:,}."
        )
    most = MOST_ROWS.get(name, m)
    if sample is None and m > most:
        raise UsageError(
            f"{name} takes every pair of rows, so its limit is {most:,} rows, and the data has {m:,}. "
            "Add --sample 2000 to judge a seeded sample."
        )
    if sample is not None and (sample < 2 or min(sample, m) > most):
        raise UsageError(f"--sample must be from 2 to {most:,}, not {sample}.")


def sampled(job: Job, size: int, seed: int) -> tuple[Job, Labels | None, str]:
    """The job on a sample, the table's row for each of its rows if they differ, and what was done."""
    rng, m = np.random.default_rng(seed), len(job.arguments["X"])
    if job.function.name == "linkage":
        part, rows = _subtree(job, size, rng)
        how = "They form one subtree, and the merges outside it are not judged."
        return part, rows, f"This is a sample: {len(rows):,} of {m:,} rows, seed {seed}. {how}"
    chosen = np.isin(np.arange(m), rng.choice(m, size, replace=False))
    how = "Each is measured against all the rows, and the other rows' values are not judged."
    if job.outputs["values"].size == 1:
        how = f"Their mean settles the whole mean only to within {_sampling_error(size):.2g}."
    run = type("Sampled", (_SampledSilhouettes,), {"chosen": chosen})
    part = replace(job, function=replace(job.function, run=run))
    return part, None, f"This is a sample: {size:,} of {m:,} rows, seed {seed}. {how}"


def _sampling_error(size: int) -> float:
    """Hoeffding's bound for a mean of values in [-1, 1]."""
    return float(np.sqrt(2 * np.log(2 / FALSE_ALARM) / size))


class _SampledSilhouettes(SilhouetteRun):
    chosen: Any  # whether each row is in the sample

    def _block(self, rows: slice) -> tuple[Array, ...]:
        """A row outside the sample is taken at its word."""
        s = np.broadcast_to(self.values, self.m)[rows]
        parts = np.array([s, np.ones_like(s), np.ones_like(s), np.zeros_like(s)])
        for row in rows.start + np.flatnonzero(self.chosen[rows]):
            parts[:, row - rows.start] = np.concatenate(super()._block(slice(row, row + 1)))
        return tuple(parts)

    def as_reported(self, per_row: Array) -> Any:
        return per_row if np.ndim(self.values) else per_row[self.chosen].mean()

    @cached_property
    def reference(self) -> tuple[silhouette.Silhouettes, Array]:
        truth, unit = super().reference
        return truth, unit + (0 if np.ndim(self.values) else _sampling_error(self.chosen.sum()) / LIMIT)


def under(merges: Array, step: int) -> Labels:
    """In rising order, the rows and then the merges m + t that make up one merge, itself included."""
    m = len(merges) + 1
    nodes, children = [m + step], merges[:, :2].astype(int).tolist()
    for node in nodes:
        nodes += children[node - m] if node >= m else ()
    return np.sort(nodes)


def _subtree(job: Job, size: int, rng: np.random.Generator) -> tuple[Job, Labels]:
    """A cluster's own merges are the linkage of its rows. One always has between size / 2 and size."""
    if "merges" not in job.outputs:
        raise UsageError("a sample of a linkage is one of its subtrees, so it needs the merges.")
    merges, X = job.run({}).merges, job.arguments["X"]
    sizes = [1] * len(X)
    for a, b in merges[:, :2].astype(int).tolist():
        sizes.append(sizes[a] + sizes[b])
    held = np.array(sizes[len(X) :])
    nodes = under(merges, rng.choice(np.flatnonzero((2 * held > size) & (held <= size))))
    rows, part = nodes[nodes < len(X)], merges[nodes[nodes >= len(X)] - len(X)]
    part[:, :2] = np.searchsorted(nodes, part[:, :2])
    arguments, outputs = job.arguments | {"X": X[rows], "k": 1}, {"merges": part}
    if "labels" in job.outputs:
        outputs["labels"] = job.outputs["labels"][rows]
        arguments["k"] = len(np.unique(outputs["labels"]))
    return replace(job, arguments=arguments, outputs=outputs), rows
