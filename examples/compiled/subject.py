import ctypes
from pathlib import Path

import numpy as np

doubles, ints = (np.ctypeslib.ndpointer(kind, flags="C") for kind in (np.double, np.intc))
lloyd = ctypes.CDLL(str(Path(__file__).resolve().with_name("lloyd.so"))).lloyd
lloyd.argtypes = [doubles, *[ctypes.c_int] * 4, doubles, ints]
lloyd.restype = None


def kmeans(X, k, init, max_iter=300):
    X = np.ascontiguousarray(X, dtype=np.double)
    centers = np.array(init, dtype=np.double, order="C")
    labels = np.zeros(len(X), dtype=np.intc)
    lloyd(X, *X.shape, k, max_iter, centers, labels)
    return {"centers": centers, "labels": labels}
