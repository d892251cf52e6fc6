"""What other people call a function and its fields, so that their code can be read without a wrapper.

Each pattern is a regular expression for a whole name in its `plain` form.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from unsupcheck.fixtures.case import Values
from unsupcheck.oracle._inputs import Array

_FILLERS = {
    *(
        "get",
        "compute",
        "calculate",
        "calc",
        "find",
        "final",
        "best",
        "new",
        "current",
        "fitted",
        "my",
        "the",
    ),
    *("of", "all", "top", "selected", "sorted", "subset", "list", "array", "arr", "matrix", "mat", "vec"),
}
# A name with one of these words is of a helper, or of a comparison with a library.
_HELPERS = re.compile(
    "plot.*|visuali.*|show|draw|display|animate|print|test.*|demo|main|example|elbow|compare|evaluate|accuracy"
    "|load|save|init.*|step|update|assign.*|predict|inverse|reconstruct.*|skl.*|scikit|scipy|library|sample"
    "|generate|cost|loss|inertia|error|distance|optimal|image|compress.*|logpdf|pdf"
)


def words_of(name: str) -> list[str]:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower().replace("_", " ").split()


def plain(name: str) -> str:
    """In lower case, without underscores and without words such as `get` and `final`."""
    words = words_of(name)
    return "".join([word for word in words if word not in _FILLERS] or words)


def fits(pattern: str, name: str) -> bool:
    return bool(pattern and re.fullmatch(pattern, plain(name)))


def is_a_helper(name: str) -> bool:
    return any(map(_HELPERS.fullmatch, words_of(name)))


@dataclass(frozen=True)
class Output:
    names: str = ""  # of an attribute, a getter or a returned value
    usual: str = ""  # scikit-learn's attribute, which is read whatever it holds
    methods: str = ""  # that compute it from rows
    may_compute: str = ""  # methods that are read if they do, and otherwise may be meant for something else
    getters: str = ""  # names that mean it only on a method
    undoing: str = ""  # methods that compute it from the result of training
    doubtful: str = ""  # names that mean it only if the value `looks` like it
    looks: Callable[[Array], object] | None = None  # tells its kind from others, and never right from wrong
    by_shape: bool = False  # a returned value that `looks` like it needs no name
    # How far it is from any fit of the probe's groups, given X and the earlier outputs. Near is under 1.
    misfit: Callable[[Array, Values], float] | None = None
    # Other shapes, with the code that converts each. Of several, a later one needs a far smaller misfit.
    layouts: Mapping[str, str | tuple[str, ...]] = field(default_factory=dict)
    needed: bool = False  # without it there is no telling which model was fitted
    firm: bool = False  # its `names` mean nothing else, so a result of another shape raises a question
    # Whether a method's answer of another shape is right in another sense, given its name and the outputs.
    other_sense: Callable[[str, Array, Values], object] = lambda method, value, outputs: False


class Given(NamedTuple):
    """Something that a required parameter may want, besides the function's own arguments."""

    names: str
    codes: Sequence[str]  # the forms in which it may be wanted, the likeliest first


@dataclass(frozen=True)
class Names:
    called: str = ""  # somewhere in the name of a class, a function or a file
    mentions: str = ""  # in the text of a file that holds it, where no name says so
    other_models: str = ""  # somewhere in a name that is of something else
    arguments: Mapping[str, str] = field(default_factory=dict)
    outputs: Mapping[str, Output] = field(default_factory=dict)
    given: Mapping[str, Given] = field(default_factory=dict)
    own_start: str = ""  # the code for a start, where only a part of one can be handed over
    training: str = ""  # methods that are taken at their word, in the order in which they are tried
    declaring: Mapping[str, str] = field(default_factory=dict)  # by control, the convention that it sets
    # What the code declares by a name that it runs under. A pattern is searched for in the name.
    promising: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    # Values of an option that keep the mathematics, each with what it declares.
    option_values: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    by_metric: Mapping[str, Mapping[str, object]] = field(default_factory=dict)  # what fixing one declares
    # Controls that are passed in place of k: each one's default, a value to try, and the code for k.
    choosing_k: Mapping[str, tuple[str, object, str]] = field(default_factory=dict)
    unlike: tuple[str, ...] = ()  # the outputs that mean the same in an estimator of another model
    on_request: bool = False  # it is mostly a helper of another function, so it takes --as
    scale: float = 1  # of the probes' data
    standardized: str = ""  # the function that it is if the columns' units change nothing
    # The value of its choice that the outputs show, given the arguments. Empty if they show none.
    kind: Callable[[Values, Values], str] = lambda values, outputs: ""


def number_of(things: str) -> str:
    return rf"k|(n|nb|no|nr|num|number|k)({things})s?|({things})s?(num|number|count)|({things})s"


def starting(names: str) -> str:
    return f"(init|initial|start|starting|in|old)?({names})(init|0)?"


NEW_ROWS, START, PIECES = "X_new", "init", "chunks"
STOPPING = ("max_iter", "tol")  # the laws have to know these, so a value for one is only its default
OTHER_MODEL = "bayes|variational|kernel|fuzzy|medoid|median|sparsepca"
# Code that is told the number of clusters takes their labels to be 0 to k - 1.
CLUSTER_COUNT, RENUMBERING = "len(set(labels))", "labels = np.unique(labels, return_inverse=True)[1]"
_CLUSTER_MEANS = f"np.array([X[labels == j].mean(axis=0) for j in range({CLUSTER_COUNT})])"

DATA_NAMES = (
    "x|xs|data|dataset|(data)?points|samples|features|mat|matrix|df|dataframe|inputs?|rows|observations|obs"
    "|pts|(x|data)train|train(ing)?(data|set|x)|input(data|x)|x(data|in)|datamatrix"
)
METRIC_NAMES = "(dist(ance)?)?(metric|measure)|dist(ance)?|affinity"
# Other words for the values of a choice.
SPELLINGS = {
    "cityblock": "manhattan|l1|taxicab|city.block",
    "cosine": "cos",
    "single": "min|minimum|nearest",
    "complete": "max|maximum|farthest|furthest",
    "average": "avg|upgma",
    "diag": "diagonal",
    "spherical": "isotropic",
    "tied": "shared",
}
FOREIGN_METRICS = "chebyshev|linf|mahalanobis|seuclidean|hamming|jaccard|correlation|canberra|braycurtis"
# These methods promise an answer for any rows. Others of a fitting name may be steps of the training.
FOR_ANY_ROWS = "(fit)?predict(labels|clusters?|proba)?|(fit|inverse)?transform|scoresamples"
DISTANCE_NAMES = "dist(ance)?s?|pairwise(dist(ance)?s?)?"
CLUSTERS = number_of("cluster|centroid|center|centre|group|class|classe|mean")
COMPONENTS = number_of("component|comp|dim|dimension|pc|factor|source|latent") + "|(target|out|reduced)dims?"
STEP_NAMES = {
    "max_iter": "(max|maximum)?(n|num|no|number)?(iter|itr|it|iteration|epoch|step)s?(max|num|count|limit)?",
    "tol": "(conv|convergence|stop|stopping)?(threshold|thresh|thr|tol|tolerance)|stop(ping)?criteri(a|on)",
    "seed": "seed|rand(om)?(state|seed)",
}
RESTART_NAMES = "(n|num)(init|run|start|trie|trial)s?|(n|num)?restarts"
FITTING = "fit fitpredict train run cluster clustering em solve predict"
PROJECTING = "fittransform fit train run em decompose reduce transform project"


def _few_whole_numbers(values: Array) -> bool:
    return not (values % 1).any() and bool(np.ptp(values) < 5)


def nearest_centers(centers: Array, X: Array) -> Array:
    return ((X[:, None] - centers) ** 2).sum(axis=2).argmin(axis=1)


def off_the_means(centers: Array, found: Values) -> float:
    """How far the centers are from the means of their nearest rows."""
    X, labels = found["X"], nearest_centers(centers, found["X"])
    gaps = [np.abs(X[labels == j].mean(axis=0) - centers[j]).max() for j in np.unique(labels)]
    return float(max(gaps) / (0.2 * X.std()) if len(gaps) > 1 else np.inf)


def _off_their_groups(labels: Array, found: Values) -> float:
    """One for each tenth of the rows that is nearer to the mean of another group."""
    X, groups = found["X"], np.unique(labels, return_inverse=True)[1]
    means = np.array([X[groups == j].mean(axis=0) for j in range(groups.max() + 1)])
    return float(10 * (nearest_centers(means, X) != groups).mean() if len(means) > 1 else np.inf)


def are_centers(method: str, value: Array, outputs: Values) -> bool:
    """Whether each row was replaced by a center, as a quantizer does."""
    centers = outputs.get("centers", np.zeros((0, 0)))
    return value.shape[1:] == centers.shape[1:] and (value[:, None] == centers).all(axis=2).any(axis=1).all()


LABELS = Output(
    "(cluster|class|predicted|pred|y)?(labels?|assignments?|ids|idx|pred|predictions?|memberships?)|clusters?",
    usual="labels_",
    methods="(fit)?predict(labels|clusters?)?",
    may_compute="classify",
    looks=_few_whole_numbers,
    by_shape=True,
    misfit=_off_their_groups,
    layouts={
        "m 2": "np.asarray({})[:, 0]",
        "m d+1": "np.asarray({})[:, -1]",
    },  # beside a distance, or the row
    firm=True,
)
PREDICTED = Output(
    methods="predict(labels|clusters?)?", layouts={"new k": "np.argmax({}, axis=1)"}, other_sense=are_centers
)
STEPS_TAKEN = Output("(n|num)iter(ation)?s?|iterations", usual="n_iter_")
LOG_LIKELIHOOD = Output(
    "loglikel[iy]hood|loglike?|ll",
    usual="lower_bound_",
    methods="score|loglikel[iy]hood",
    other_sense=lambda method, value, outputs: value.ndim == 1,  # of each row
)
PROJECTION = "(fit)?transform|project|reduce"


def score_names(called: str, layouts: Mapping[str, str] | None = None) -> Names:
    """Of a function that rates a partition."""
    labels = "y|ypred|(cluster|pred|predicted)?(labels?|assignments?|ids|idx)|clusters|predictions"
    names = f".*({called}|score|index|coefficient).*|s"
    return Names(
        called,
        other_models="simplified",
        arguments={"labels": labels, "pairwise": DISTANCE_NAMES, "clusters": CLUSTERS, "metric": "metric"},
        outputs={"values": Output(names, by_shape=True, layouts=layouts or {})},
        given={"centers": Given("(cluster)?(centroid|center|centre|mean)s?", [_CLUSTER_MEANS])},
        training=f"samples scoresamples score .*({called}).* evaluate compute calculate fit",
    )
