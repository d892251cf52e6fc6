"""What every HTML report shares: auto-escaping templates, and plots that travel inside the page."""

import base64
import io
import warnings
from typing import Any, NamedTuple

import jinja2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.image import imsave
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
    sources: list[str]  # one for each panel


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render({"version": __version__, **values})


def panels(count: int) -> tuple[Figure, list[Axes]]:
    """Empty plots side by side. Without pyplot, they need no display and leave no global state."""
    figure = Figure(figsize=(5 * count, 3.4), dpi=160, layout="constrained")
    row = [part.subplots() for part in figure.subfigures(1, count, squeeze=False)[0]]
    for axes in row:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, row


def plot(xlabel: str, ylabel: str) -> tuple[Figure, Axes]:
    figure, (axes,) = panels(1)
    axes.set(xlabel=xlabel, ylabel=ylabel)
    return figure, axes


def images(figure: Figure) -> list[str]:
    """Each panel as a data URI, so that a narrow window can put one under the other."""
    for text in figure.findobj(Text):
        text.set_parse_math(False)  # a column named "$x$" stays text
        text.set_usetex(False)
    canvas = FigureCanvasAgg(figure)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # a name in a script that the font lacks
        canvas.draw()
    return list(map(_data_uri, np.array_split(np.asarray(canvas.buffer_rgba()), len(figure.axes), axis=1)))


def _data_uri(pixels: np.ndarray) -> str:
    png = io.BytesIO()
    unsigned: dict[str, Any] = {"Software": None}
    imsave(png, pixels.copy(), format="png", metadata=unsigned)
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
