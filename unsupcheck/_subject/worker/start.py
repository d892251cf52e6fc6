"""The script that an interpreter runs to become a worker."""

import importlib
import os
import sys
import types

if __name__ == "__main__":
    # The folder becomes a package of its own, so that its file names shadow none of the subject's.
    folder = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != folder]
    package = sys.modules["_unsupcheck_worker"] = types.ModuleType("_unsupcheck_worker")
    package.__path__ = [folder]
    importlib.import_module("_unsupcheck_worker.serving").main()
