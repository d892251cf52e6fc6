"""The self-contained HTML pages of a report, of many reports, and of an exploration."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.cluster.hierarchy import dendrogram

from unsupcheck._explore import Exploration
from unsupcheck._files import is_stream, page_beside
from unsupcheck._report import text
from unsupcheck._report.failure import failure_text
from unsupcheck._report.plots import counterexample_chart
from unsupcheck._report.rendering import BLUE, GRAY, ORANGE, Chart, images, plot, render
from unsupcheck._report.summaries import row_of, tally
from unsupcheck._run.results import Cause, Results, causes
from unsupcheck._run.verdict import STATUSES, Verdict
from unsupcheck.oracle import linkage
from unsupcheck.oracle._inputs import Array, Labels
from unsupcheck.oracle.silhouette import silhouettes
from unsupcheck.properties.catalogue import FUNCTIONS
from unsupcheck.properties.fields import Trace


class Section(NamedTuple):
    verdict: Verdict
    chart: Chart
    text: str
    trace: Chart | None  # where the same cause also sends J or the likelihood the wrong way


def _all_causes(report: Results) -> list[Cause]:
    return [cause for status in ("failed", "fragile", "known") for cause in causes(report.laws, status)]


def check_page(report: Results) -> str:
    found = _all_causes(report)
    return render(
        "check.html",
        report=report,
        text=text,
        statuses=STATUSES,
        failures=[_section(cause) for cause in found],
        cause_of={verdict.title: number for number, cause in enumerate(found, 1) for verdict in cause},
    )


def notebook_view(report: Results) -> str:
    failures = [failure_text(first, rest) for first, *rest in _all_causes(report)]
    return render("notebook.html", report=report, text=text, failures=failures)


def overview_pages(reports: Sequence[Results], path: Path) -> Iterator[tuple[Path, str]]:
    """The table, and in a folder beside it the page of each report."""
    pages = [page_beside(path, report.subject) for report in reports]
    links = [page.relative_to(path.parent).as_posix() for page in pages]
    if not is_stream(path):  # a stream has no folder beside it
        yield from zip(pages, map(check_page, reports))
    rows = list(zip(map(row_of, reports), links))
    yield path, render("overview.html", conclusion=tally(reports), rows=rows)


def _section(cause: Cause) -> Section:
    first, *rest = cause
    unplaced = replace(first, explanation=replace(first.explanation, source=None))
    body = failure_text(unplaced, rest).partition("\n")[2]  # the page sets the title and the source itself
    traced = next(filter(_is_trace, cause), first)
    return Section(first, _chart(first), body, None if traced is first else _chart(traced))


def _is_trace(verdict: Verdict) -> bool:
    shown = verdict.failure.evidence[:1] if verdict.failure else ()
    return any(isinstance(FUNCTIONS[verdict.function].field_of(evidence), Trace) for evidence in shown)


def _chart(verdict: Verdict) -> Chart:
    assert verdict.failure
    values = verdict.counterexample or verdict.failure.case.values
    return counterexample_chart(verdict.id, values, verdict.failure)


# An exploration and its charts

LEAVES = 30
COMPONENTS = 30


def explore_page(exploration: Exploration) -> str:
    return render("explore.html", exploration=exploration, charts=_charts(exploration))


def _charts(exploration: Exploration) -> list[Chart]:
    X = exploration.X
    if not exploration.variances.any():
        return []
    caption = "The elbow is the k whose J lies farthest below the dashed chord."
    charts = [Chart("Elbow", caption, images(_elbow(exploration)))]
    if best := exploration.best:
        caption = "One line a row, and the mean dashed. A row below 0 is nearer to another cluster."
        charts.append(Chart(f"Silhouettes at k = {best.k}", caption, images(_silhouettes(X, best.labels))))
    leaves = "Leaves are row numbers."
    if len(X) > LEAVES:
        leaves = f"The last {LEAVES} clusters, with their sizes in brackets."
    charts.append(Chart("Dendrogram", f"Ward's linkage. {leaves}", images(_dendrogram(X))))
    caption = "Each principal component's share of the variance."
    return [*charts, Chart("Scree plot", caption, images(_scree(exploration)))]


def _elbow(exploration: Exploration) -> Figure:
    figure, axes = plot("k", "J")
    J = {row.k: row.distortion for row in exploration.rows}
    axes.plot([1, len(J)], [J[1], J[len(J)]], "--", color=GRAY, linewidth=1)
    axes.plot(list(J), list(J.values()), "o-", color=BLUE, markersize=4)
    if k := exploration.elbow:
        axes.plot(k, J[k], "o", color=ORANGE, markersize=12, fillstyle="none", label=f"elbow: k = {k}")
        axes.legend(frameon=False)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_ylim(bottom=0)
    return figure


def _silhouettes(X: Array, labels: Labels) -> Figure:
    figure, axes = plot("silhouette", "cluster (rows)")
    s = silhouettes(X, labels).s
    start, ticks = 0.0, {}
    for number, label in enumerate(np.unique(labels), 1):
        own = np.sort(s[labels == label])[::-1]
        edges = start + np.arange(len(own) + 1)
        axes.stairs(own, edges, orientation="horizontal", fill=True, color=(GRAY, BLUE)[number % 2])
        ticks[edges.mean()] = f"{number} ({len(own):,})"
        start = edges[-1] + len(X) / 50
    axes.axvline(s.mean(), color=ORANGE, linestyle="--")
    every = 1 + len(ticks) // 16
    axes.set_yticks(list(ticks)[::every], list(ticks.values())[::every])
    axes.set_xlim(min(s.min() - 0.05, 0), 1)
    axes.invert_yaxis()
    return figure


def _dendrogram(X: Array) -> Figure:
    figure, axes = plot("", "merge height")
    merges = linkage.agglomerate(X, "ward")
    names = np.arange(1, len(X) + 1).astype(str)
    layout = dendrogram(merges, LEAVES, "lastp", labels=names, no_plot=True)
    for across, heights in zip(layout["icoord"], layout["dcoord"]):
        axes.plot(across, heights, color=BLUE, linewidth=1.2)
    leaves = [leaf if len(X) <= LEAVES or "(" in leaf else "(1)" for leaf in map(str, layout["ivl"])]
    axes.set_xticks(5 + 10 * np.arange(len(leaves)), leaves, rotation=90, fontsize=7)
    axes.set_ylim(bottom=0)
    return figure


def _scree(exploration: Exploration) -> Figure:
    figure, axes = plot("component", "share of the variance")
    for name, ratios, style, color in [
        ("raw", exploration.raw_ratios[:COMPONENTS], "o-", BLUE),
        ("standardized", exploration.standardized_ratios[:COMPONENTS], "s--", ORANGE),
    ]:
        axes.plot(range(1, len(ratios) + 1), ratios, style, color=color, markersize=4, label=name)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.legend(frameon=False)
    return figure
