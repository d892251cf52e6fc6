"""R's stats, cluster, mclust and fastICA packages. The functions are in r.R."""

from __future__ import annotations

import shutil
from pathlib import Path

from unsupcheck._messages import UsageError
from unsupcheck.subjects import INSTALL


def command() -> list[str]:
    rscript = shutil.which("Rscript")
    if rscript is None:
        raise UsageError(
            f"r needs Rscript on the PATH. Install R, and then its packages with: {INSTALL['r']}"
        )
    here = Path(__file__).parent
    return [rscript, str(here / "r.R"), str(here.parent / "templates" / "worker.R")]
