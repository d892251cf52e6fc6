"""Serve a subject module by docs/protocol.md on Python 3.6 and 3.7: `python old_worker.py SUBJECT.py`."""

import base64
import copy
import importlib
import inspect
import json
import os
import random
import sys
import time
import traceback
import warnings
from pathlib import Path

import numpy as np

FUNCTIONS = (
    *("kmeans", "silhouette", "calinski_harabasz", "davies_bouldin", "linkage"),
    *("gmm", "factor_analysis", "pca", "standardized_pca", "ica"),
)


def decode(value):
    if not isinstance(value, dict):
        return value
    if "shape" not in value:
        return {name: decode(item) for name, item in value.items()}
    dtype, order = value.get("dtype", "float64"), value.get("order", "C")
    if "base64" in value:
        flat = np.frombuffer(base64.b64decode(value["base64"]), dtype)
        return flat.reshape(value["shape"], order=order).copy(order)
    return np.array(value["data"], dtype).reshape(value["shape"]).copy(order)


def encode(value):
    if isinstance(value, dict):
        return {name: encode(item) for name, item in value.items() if item is not None}
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        return {"description": type(value).__name__}
    if array.dtype != np.float32:
        if array.ndim == 0:
            return array.item()
        array = array.astype("float64" if array.dtype.kind == "f" else "int64")
    data = base64.b64encode(array.tobytes()).decode()
    return {"shape": array.shape, "dtype": array.dtype.name, "base64": data}


def same(a, b):
    return all(same(a[name], b.get(name)) for name in a) if isinstance(a, dict) else np.array_equal(a, b)


def describe(function):
    parameters = inspect.signature(function).parameters.values()
    named = [p for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD]  # not those that a partial fixes
    return {
        "arguments": [p.name for p in named],
        "required": [p.name for p in named if p.default is p.empty],
    }


def answer(function, request):
    before = decode(request["arguments"])
    arguments = copy.deepcopy(before)
    random.seed(request["seed"])
    np.random.seed(request["seed"])
    start = time.perf_counter()
    try:
        reply = {"status": "ok", "outputs": encode(function(**arguments))}
    except NotImplementedError as error:
        reply = {"status": "declined", "message": str(error)}
    except MemoryError as error:
        reply = {"status": "exhausted", "message": str(error)}
    except Exception as error:
        message = f"{type(error).__name__}: {error}"
        reply = {"status": "raised", "message": message, "where": traceback.format_exc(limit=-3)}
    overwritten = [name for name in before if not same(before[name], arguments[name])]
    return dict(reply, id=request["id"], seconds=time.perf_counter() - start, overwritten=overwritten)


def main():
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what the subject prints must not reach the protocol
    warnings.simplefilter("ignore")
    path = Path(sys.argv[1])
    sys.path[0] = str(path.parent)
    module = importlib.import_module(path.stem)
    functions = {
        name: value
        for name, value in vars(module).items()
        if name.split("__")[0] in FUNCTIONS
        and (getattr(value, "__module__", None) == path.stem or name in getattr(module, "__all__", ()))
    }
    handshake = {
        "protocol": 1,
        "base64": True,
        "functions": {name: describe(function) for name, function in functions.items()},
        "conventions": getattr(module, "CONVENTIONS", {}),
        "versions": getattr(module, "VERSIONS", {}),
    }
    print(json.dumps(handshake), file=replies, flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        print(json.dumps(answer(functions[request["function"]], request)), file=replies, flush=True)


if __name__ == "__main__":
    main()
