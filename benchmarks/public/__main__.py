"""Check public hand-written programs, each through its wrapper and with none.

The programs are listed in programs.toml. FOLDER holds each at OWNER/REPOSITORY/PATH, as of its commit.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

HERE = Path(__file__).resolve().parent


def check(subject, *flags, program):
    """Its row of the table: grade, cause and so on."""
    command = [
        sys.executable,
        "-m",
        "unsupcheck",
        "check",
        subject,
        *flags,
        "--profile=quick",
        "--csv=row.csv",
    ]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(command, cwd=folder, env=os.environ | {"PROGRAM": str(program)}, capture_output=True)
        return next(csv.DictReader(Path(folder, "row.csv").read_text(encoding="utf-8").splitlines()))


def measure(entry, folder):
    program = folder / entry["repository"] / entry["path"]
    wrapped = check(HERE / "wrappers" / f"{entry['id']}.py", program=program)
    bare = check(program, program=program)
    if "--as FUNCTION" in bare["cause"]:
        bare = check(program, "--as", entry["function"], program=program)
    result = (
        "no verdict"
        if bare["grade"] == "unknown"
        else "same"
        if bare["grade"] == wrapped["grade"]
        else "another"
    )
    return wrapped, bare, result


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.public", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--set", choices=["practice", "unseen"], default="unseen")
    parser.add_argument("--program", action="append", metavar="ID", help="only this one; may be repeated")
    options = parser.parse_args()
    entries = tomllib.loads((HERE / "programs.toml").read_text(encoding="utf-8"))["program"]
    chosen = [
        e for e in entries if (e["id"] in options.program if options.program else e["set"] == options.set)
    ]
    print("| Program | Label | Mistake | With a wrapper | Without | Verdicts |\n|---|---|---|---|---|---|")
    counts = Counter()
    for entry in chosen:
        wrapped, bare, result = measure(entry, options.folder.resolve())
        counts[result] += 1
        rows = (f"{row['grade']}: {row['cause']} {row['law']}" for row in (wrapped, bare))
        print(
            "|",
            " | ".join([entry["id"], entry["verdict"], entry.get("mistake", ""), *rows, result]),
            "|",
            flush=True,
        )
    print(f"\nOf {len(chosen)}:", ", ".join(f"{count} {result}" for result, count in counts.most_common()))


if __name__ == "__main__":
    main()
