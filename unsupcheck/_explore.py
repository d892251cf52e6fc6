"""What the oracle makes of a table: how many clusters it has, and where its variance lies."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np

from unsupcheck import __version__
from unsupcheck._files import FORMAT
from unsupcheck._messages import UsageError, aligned, printable
from unsupcheck._tables import Table
from unsupcheck._tables.limits import check_magnitudes
from unsupcheck.oracle import choosing_k, kmeans, pca
from unsupcheck.oracle._inputs import Array

MAX_ROWS = 10_000  # the silhouette and the dendrogram look at every pair of rows
MAX_K = 100
DOMINANT_SHARE = 0.8
WEAK_SILHOUETTE = 0.25
COMPONENTS_SHOWN = 10


@dataclass(frozen=True)
class Exploration:
    X: Array  # the rows explored
    columns: list[str]
    note: str
    seed: int
    sampled_from: int | None  # the table's rows, if X is a sample of them
    rows: list[choosing_k.Row]  # the figures for k = 1, 2, ...
    best_k: int | None  # the silhouette's choice
    elbow: int | None
    variances: Array  # of each column
    raw_ratios: list[float]
    standardized_ratios: list[float]  # of the columns that vary

    @property
    def best(self) -> choosing_k.Row | None:
        return None if self.best_k is None else self.rows[self.best_k - 1]

    def verdict(self) -> str:
        if self.best_k is None:
            if not self.variances.any():
                return "All rows are equal, so there is nothing to cluster."
            return "No k can be chosen: the silhouette needs at least 2 clusters and 3 rows."
        if self.elbow is None:
            return f"The silhouette picks k = {self.best_k}. An elbow needs three values of k."
        if self.elbow == self.best_k:
            return f"The elbow and the silhouette agree: k = {self.best_k}."
        return f"The silhouette picks k = {self.best_k} and the elbow k = {self.elbow}: they disagree."

    def sample_note(self) -> str | None:
        if self.sampled_from is None:
            return None
        return (
            f"Every figure is for a sample: {len(self.X):,} of {self.sampled_from:,} rows, seed {self.seed}."
        )

    def warnings(self) -> list[str]:
        found = []
        varying = np.count_nonzero(self.variances)
        if varying > 1 and (share := self.variances.max() / self.variances.sum()) > DOMINANT_SHARE:
            found.append(
                f"Column {self.columns[self.variances.argmax()]!r} dominates, with {share:.1%} of the "
                "variance: its unit decides the clusters and raw PCA. If units differ, standardize first."
            )
        if 0 < varying < len(self.columns):
            constant = [name for name, variance in zip(self.columns, self.variances) if not variance]
            found.append(f"Constant, so left out of standardized PCA: {', '.join(constant)}.")
        if self.best and (self.best.silhouette or 0) < WEAK_SILHOUETTE:
            found.append(f"No mean silhouette reaches {WEAK_SILHOUETTE}: the clusters are weak, or absent.")
        if self.best_k == len(self.rows) < len(np.unique(self.X, axis=0)):
            found.append("The silhouette's choice is the largest k tried. Raise --max-k to look further.")
        return found

    def k_table(self) -> list[list[str]]:
        """The headings, then the cells of each k."""
        J_format = ".1f" if 100 <= self.rows[0].distortion < 1e12 else ".4g"
        return [["k", "J", "silhouette", "negative", "Calinski-Harabasz"]] + [
            [
                str(row.k),
                _cell(row.distortion, J_format),
                _cell(row.silhouette, ".3f"),
                _cell(row.negative_share, ".1%"),
                _cell(row.calinski_harabasz, ".1f" if (row.calinski_harabasz or 0) < 1e9 else ".4g"),
            ]
            for row in self.rows
        ]

    def pca_table(self) -> list[list[str]]:
        """The headings, then the variance ratios of the first components."""
        ratios = zip_longest(self.raw_ratios[:COMPONENTS_SHOWN], self.standardized_ratios[:COMPONENTS_SHOWN])
        return [["component", "raw", "standardized"]] + [
            [str(i), _cell(raw, ".4f"), _cell(standardized, ".4f")]
            for i, (raw, standardized) in enumerate(ratios, 1)
        ]

    def text(self) -> str:
        paragraphs: list[Sequence[str | None]] = [
            [self.verdict(), self.sample_note(), self.note],
            ["k-means, best of 10 starts:", *aligned(self.k_table(), 3)],
            ["PCA, share of the variance:", *aligned(self.pca_table(), 3)] if self.raw_ratios else [],
            [f"Warning: {warning}" for warning in self.warnings()],
        ]
        return printable("\n\n".join("\n".join(filter(None, lines)) for lines in paragraphs if lines))

    def to_json(self) -> dict[str, Any]:
        sample = {"rows": len(self.X), "of": self.sampled_from, "seed": self.seed}
        return {
            "format": FORMAT,
            "version": __version__,
            "seed": self.seed,
            "rows": len(self.X),
            "columns": self.columns,
            "note": self.note,
            "sample": None if self.sampled_from is None else sample,
            "best_k": self.best_k,
            "elbow": self.elbow,
            "agree": None if None in (self.best_k, self.elbow) else self.best_k == self.elbow,
            "table": [
                {
                    "k": row.k,
                    "J": row.distortion,
                    "silhouette": row.silhouette,
                    "negative_share": row.negative_share,
                    "calinski_harabasz": row.calinski_harabasz,
                }
                for row in self.rows
            ],
            "pca": {"raw": self.raw_ratios, "standardized": self.standardized_ratios},
            "warnings": self.warnings(),
        }


def explore(
    table: Table,
    *,
    max_k: int = 8,
    seed: int = 0,
    sample: int | None = None,
    progress: Callable[[str, int, int], None] | None = None,
) -> Exploration:
    """k-means for each k up to max_k, and PCA. `progress` is called with (description, done, total)."""
    if not 1 <= max_k <= MAX_K:
        raise UsageError(f"--max-k must be from 1 to {MAX_K}, not {max_k}.")
    if seed < 0:
        raise UsageError(f"--seed must not be negative, not {seed}.")
    X = _rows_to_explore(table, sample, seed)
    report = progress or (lambda description, done, total: None)
    ks = range(1, min(max_k, len(np.unique(X, axis=0))) + 1)
    rows = []
    for k in ks:
        report(f"k = {k}", k - 1, len(ks) + 1)
        row = choosing_k.row(X, kmeans.fit(X, k, seed=seed))
        rows.append(row._replace(calinski_harabasz=None) if row.calinski_harabasz == np.inf else row)
    report("PCA", len(ks), len(ks) + 1)
    variances = (pca.center(X) ** 2).mean(axis=0)
    varies = variances > 0
    exploration = Exploration(
        X=X,
        columns=table.columns,
        note=table.note,
        seed=seed,
        sampled_from=len(table.X) if len(X) < len(table.X) else None,
        rows=rows,
        best_k=choosing_k.best_silhouette(rows) if any(row.silhouette is not None for row in rows) else None,
        elbow=choosing_k.elbow(ks, [row.distortion for row in rows]) if len(ks) >= 3 else None,
        variances=variances,
        raw_ratios=_variance_ratios(pca.center(X)) if varies.any() else [],
        standardized_ratios=_variance_ratios(pca.standardize(X[:, varies])) if varies.any() else [],
    )
    report("PCA", len(ks) + 1, len(ks) + 1)
    return exploration


def _rows_to_explore(table: Table, sample: int | None, seed: int) -> Array:
    X, m = table.X, len(table.X)
    if sample is not None and not 2 <= sample <= MAX_ROWS:
        raise UsageError(f"--sample must be from 2 to {MAX_ROWS:,}, not {sample}.")
    if sample is None and m > MAX_ROWS:
        raise UsageError(
            f"the table has {m:,} rows, and the limit is {MAX_ROWS:,}, because the silhouette compares every "
            f"pair of rows. Add --sample {MAX_ROWS} to explore a seeded sample."
        )
    if m < 2:
        raise UsageError("the table has one row, and exploring needs at least two.")
    if sample is not None and sample < m:
        X = X[np.sort(np.random.default_rng(seed).choice(m, sample, replace=False))]
    X = np.asarray(X, np.float64)
    check_magnitudes(X, table.columns)
    return X


def _variance_ratios(Z: Array) -> list[float]:
    """Z^T Z and Z Z^T share their nonzero eigenvalues, so a wide table costs no more than a tall one."""
    variances, _ = pca.principal_axes(pca.covariance(Z if len(Z) >= Z.shape[1] else Z.T))
    return (variances / (variances.sum() or 1)).tolist()


def _cell(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)
