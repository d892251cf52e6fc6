"""Fields that mean the same in several functions."""

from unsupcheck.properties.fields import Chunks, Clusters, Count, Limit, Numbers, Points, Setting, Whole

UNCAPPED = 300  # a max_iter that asks for convergence
TINY_TOL = 1e-12

DATA = Points("m d", about="the data")
K = Count(
    about="the number of clusters or components",
    audited=True,
)
MAX_ITER = Limit(
    plainest=1,
    about="the most steps to take; 300 or more when convergence is wanted",
    default=lambda values: UNCAPPED,
    trial=lambda values: 1,
    audited=True,
)
TOL = Setting(
    about="the stopping tolerance, in your own terms; 0 or tiny",
    default=lambda values: 1e-6,
    spare="in one call",
    in_place_of_zero=TINY_TOL,
)
SEED = Setting(plainest=0, in_place_of_zero=100, about="for the random start", default=lambda values: 1)
N_INIT = Limit(
    plainest=1,
    about="how many starts to try, keeping the best; 1 with `init`",
    default=lambda values: 1,
    spare="in one call",
)
X_NEW = Points(
    "new d",
    about="rows that are not fitted",
    default=lambda values: values["X"][:2].astype(float),
    spare="always",
    audited=True,
)
CHUNKS = Chunks(
    about="a list of row counts that sum to m: feed the rows in these pieces, as `partial_fit` does",
    default=lambda values: (len(values["X"]),),
    trial=lambda values: (len(values["X"]) - len(values["X"]) // 2, len(values["X"]) // 2),
    audited=True,
)
N_ITER = Whole(about="the steps taken, give or take the one that noticed convergence")


def predicted(*follows: str) -> Clusters:
    return Clusters("new", about="the label of each row of `X_new`", answers="X_new", follows=follows)


def log_likelihood(*follows: str) -> Numbers:
    advice = "Return one number: the sum or the mean over the rows, after the last step."
    return Numbers(about="the sum or the mean over the rows", follows=follows, slips={"*": advice})
