"""Install pinned releases, each set of pins in a folder of its own that is kept between runs."""

import fcntl
import hashlib
import shutil
import subprocess


class NoVerdict(Exception):
    """An install or a run went wrong, so the bug is neither caught nor missed."""


def python(cache, version, pins):
    """The interpreter of an environment with these pip packages."""
    base = _conda(cache, [f"python={version}", "pip"]) / "bin/python"

    def install(folder):
        _run(base, "-m", "venv", folder)
        _run(folder / "bin/python", "-m", "pip", "install", "--prefer-binary", *pins)

    return _kept(cache, f"python{version}", pins, install) / "bin/python"


def node_modules(cache, pins):
    """A node_modules folder with these npm packages."""

    def install(folder):
        _run("npm", "install", "--ignore-scripts", "--no-audit", "--prefix", folder, *pins)

    return _kept(cache, "node", pins, install) / "node_modules"


def rscript(cache, pins):
    """Rscript with these conda-forge packages, or the one on the PATH if there are no pins."""
    return _conda(cache, ["r-base", "r-jsonlite", *pins]) / "bin/Rscript" if pins else "Rscript"


def _conda(cache, pins):
    def install(folder):
        _run("micromamba", "create", "--yes", "--prefix", folder, "--channel", "conda-forge", *pins)

    return _kept(cache, "conda", pins, install)


def _kept(cache, kind, pins, install):
    digest = hashlib.sha256(" ".join(sorted(pins)).encode()).hexdigest()[:12]
    folder = cache / f"{kind}-{digest}"
    finished = folder / "pins.txt"
    cache.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # two runs may share a cache
        if not finished.exists():
            shutil.rmtree(folder, ignore_errors=True)
            install(folder)
            finished.write_text("\n".join(pins) + "\n")
    return folder


def _run(*command):
    try:
        done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    except OSError as error:
        raise NoVerdict(f"install failed: {error}") from error
    if done.returncode:
        raise NoVerdict(f"install failed:\n{(done.stderr or done.stdout).strip()[-1000:]}")
