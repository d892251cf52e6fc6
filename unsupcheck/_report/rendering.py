"""What every HTML report shares: auto-escaping templates, and plots that travel inside the page."""

import base64
import io
import warnings
from typing import NamedTuple

import jinja2
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from unsupcheck import __version__
from unsupcheck._messages import printable

BLUE, ORANGE, GRAY, RED = "#2563a8", "#d9730d", "#8a929c", "#c22f2f"

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("unsupcheck._report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: printable(value) if type(value) is str else value,  # Markup is already safe
)


class Chart(NamedTuple):
    title: str
    caption: str
    source: str


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render({"version": __version__, **values})


def panels(count: int) -> tuple[Figure, list[Axes]]:
    """Empty plots side by side. Without pyplot, they need no display and leave no global state."""
    figure = Figure(figsize=(5 * count, 3.4), layout="constrained")
    row = list(figure.subplots(1, count, squeeze=False)[0])
    for axes in row:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, row


def plot(xlabel: str, ylabel: str) -> tuple[Figure, Axes]:
    figure, (axes,) = panels(1)
    axes.set(xlabel=xlabel, ylabel=ylabel)
    return figure, axes


def image(figure: Figure) -> str:
    """The figure as a data URI."""
    for text in figure.findobj(Text):
        text.set_parse_math(False)  # a column named "$x$" stays text
        text.set_usetex(False)
    png = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # a name in a script that the font lacks
        figure.savefig(png, format="png", dpi=160, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
