"""The npm packages ml-kmeans, ml-pca and ml-hclust. The functions are in mljs.mjs."""

from __future__ import annotations

import shutil
from pathlib import Path

from unsupcheck._messages import UsageError
from unsupcheck.subjects import INSTALL


def command() -> list[str]:
    node = shutil.which("node")
    if node is None:
        raise UsageError(f"mljs needs node on the PATH. Install Node.js, and then run: {INSTALL['mljs']}")
    return [node, str(Path(__file__).with_suffix(".mjs"))]
