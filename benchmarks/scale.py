"""The time and memory of `unsupcheck audit` on large tables: `python -m benchmarks.scale`.

Each figure is from a fresh process, start-up and file reading included. Bytecode is cached, as it is
after an ordinary install. It needs a POSIX system.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path
from statistics import median
from time import perf_counter

# The inputs are made in a process of their own, because a child's peak memory starts at its parent's.
KMEANS = """
import sys, numpy as np
from sklearn.cluster import KMeans
m, rng = int(sys.argv[1]), np.random.default_rng(0)
planted = 3 * rng.normal(size=(64, 32))
X = planted[rng.integers(64, size=m)] + rng.normal(size=(m, 32))
model = KMeans(64, init=planted).fit(X)
model.labels_[m // 3] = (model.labels_[m // 3] + 1) % 64
np.save("X.npy", X)
np.savez("result.npz", labels=model.labels_, centers=model.cluster_centers_)
"""
SCRIPT = """
import numpy as np
from sklearn.metrics import pairwise_distances_argmin_min
X, result = np.load("X.npy"), np.load("result.npz")
nearest, _ = pairwise_distances_argmin_min(X, result["centers"])
print(np.flatnonzero(nearest != result["labels"]))
"""
QUADRATIC = """
import sys, numpy as np
from scipy.cluster.hierarchy import linkage
from sklearn.metrics import silhouette_samples
m, rng = int(sys.argv[1]), np.random.default_rng(0)
labels = rng.integers(8, size=m)
X = 3 * rng.normal(size=(8, 8))[labels] + rng.normal(size=(m, 8))
np.save("X.npy", X)
if sys.argv[2] == "linkage":
    np.savez("result.npz", merges=linkage(X, "ward"))
else:
    np.savez("result.npz", labels=labels, values=silhouette_samples(X, labels))
"""
DENSE = """
import sys, numpy as np
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
m, rng = int(sys.argv[1]), np.random.default_rng(0)
planted = 3 * rng.normal(size=(10, 32))
X = (planted[rng.integers(10, size=m)] + rng.normal(size=(m, 32))).astype(sys.argv[3])
np.save("X.npy", X)
if sys.argv[2] == "pca":
    model = PCA(4).fit(X)
    result = dict(components=model.components_, variances=model.explained_variance_)
    np.savez("result.npz", **result, scores=model.transform(X))
else:
    model = GaussianMixture(10, means_init=planted, init_params="random_from_data", random_state=0).fit(X)
    result = dict(weights=model.weights_, means=model.means_, covariances=model.covariances_)
    result |= dict(labels=model.predict(X), responsibilities=model.predict_proba(X))
    np.savez("result.npz", **result, log_likelihood=model.score(X))
"""
SPARSE = """
import pickle, sys, numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
m, rng = int(sys.argv[1]), np.random.default_rng(0)
rows = np.repeat(np.arange(m), 50)
columns = (rng.zipf(1.1, size=50 * m) + 997 * (rows % 20) + 1000 * np.tile(np.arange(50), m)) % 50_000
X = sparse.csr_matrix((rng.random(50 * m), (rows, columns)), shape=(m, 50_000))
with open("fitted.pickle", "wb") as file:
    pickle.dump((X, eval(sys.argv[2]).fit(X)), file)
"""
IN_PYTHON = """
import pickle, sys, unsupcheck
with open("fitted.pickle", "rb") as file:
    sys.exit(unsupcheck.audit(*pickle.load(file), strict=True).exit_code)
"""
ON_SPARSE_ROWS = ("KMeans(20)", "TruncatedSVD(100)", "TruncatedSVD(20, algorithm='arpack')")
AUDIT = ("-m", "unsupcheck", "audit", "X.npy", "--result", "result.npz", "--json", "report.json", "--as")


def measure(folder: Path, *arguments: str, code: int = 0) -> tuple[float, float]:
    """The seconds and peak megabytes of one Python process."""
    environment = os.environ | {
        "PYTHONPYCACHEPREFIX": str(folder / "bytecode"),
        "PYTHONDONTWRITEBYTECODE": "",
    }
    command, started = [sys.executable, *arguments], perf_counter()
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        errors = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) != code:
        raise SystemExit(f"{' '.join(arguments)} did not exit with {code}:\n{errors}")
    return perf_counter() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def kmeans(folder: Path, rows: int, repeats: int) -> None:
    measure(folder, "-c", KMEANS, str(rows))
    turns = range(1 + repeats)  # the first warms the caches
    pairs = [(measure(folder, "-c", SCRIPT), measure(folder, *AUDIT, "kmeans", code=1)) for _ in turns][1:]
    script, audit = (median(seconds for seconds, _ in runs) for runs in zip(*pairs))
    peak, size = max(memory for _, (_, memory) in pairs), (folder / "X.npy").stat().st_size / 1e6
    laws = {law["id"]: law for law in json.loads((folder / "report.json").read_text())["laws"]}
    if laws["kmeans.nearest-center"]["rows"] != [rows // 3]:
        raise SystemExit("the audit did not name the one mislabeled row")
    print(
        f"kmeans      {rows:>9,} x 32, k = 64: {audit:5.2f} s, {audit / script:.2f} times the script's "
        f"{script:.2f} s; {peak:.0f} MB for {size:.0f} of data; mislabeled row found"
    )


def quadratic(folder: Path, rows: int, function: str, *options: str) -> None:
    measure(folder, "-c", QUADRATIC, str(rows), function)
    seconds, peak = measure(folder, *AUDIT, function, "--strict", *options)
    print(f"{function:<11} {rows:>9,} x 8:          {seconds:5.2f} s; {peak:.0f} MB")


def dense(folder: Path, rows: int, function: str, dtype: str) -> None:
    measure(folder, "-c", DENSE, str(rows), function, dtype)
    seconds, peak = measure(folder, *AUDIT, function)
    times = peak * 1e6 / (folder / "X.npy").stat().st_size
    print(f"{function:<11} {rows:>9,} x 32, {dtype}: {seconds:5.2f} s; {peak:.0f} MB, {times:.1f} times X")


def sparse(folder: Path, rows: int, estimator: str) -> None:
    measure(folder, "-c", SPARSE, str(rows), estimator)
    seconds, peak = measure(folder, "-c", IN_PYTHON)
    print(f"{estimator} on {rows:,} x 50,000, sparse: {seconds:5.2f} s; {peak:.0f} MB")


def main() -> None:
    from unsupcheck.properties.catalogue import FUNCTIONS

    most_rows = {name: function.auditing.most_rows for name, function in FUNCTIONS.items()}

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5, help="for k-means, whose median is shown")
    parser.add_argument("--tenth", action="store_true", help="leave out the full size")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        for part in (10,) if arguments.tenth else (10, 1):
            print("One-tenth size" if part == 10 else "Full size")
            kmeans(Path(name), 1_000_000 // part, max(1, arguments.repeats))
            quadratic(Path(name), most_rows["silhouette"] // part, "silhouette")
            quadratic(Path(name), most_rows["linkage"] // part, "linkage", "--param", "method=ward")
            for function, dtype in product(("pca", "gmm"), ("float64", "float32")):
                dense(Path(name), 1_000_000 // part, function, dtype)
            for estimator in ON_SPARSE_ROWS:
                sparse(Path(name), 100_000 // part, estimator)


if __name__ == "__main__":
    main()
