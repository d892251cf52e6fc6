"""Check public hand-written programs as they are, and compare the reports with their labels.

The programs are listed in programs.toml. FOLDER holds each at OWNER/REPOSITORY/PATH, as of its commit.
"""

import argparse
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
JOBS = 2
SECONDS = 180
WORST_FIRST = ["wrong", "edges", "right"]
COLUMNS = ["id", "function", "verdict", "steps", "grade", "line", "skipped", "error"]


def check(program, function):
    """The JSON report, or only an error if there is none."""
    command = [sys.executable, "-m", "unsupcheck", "check", program, "--as", function]
    command += ["--profile=quick", "--json=report.json"]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | {"MPLBACKEND": "Agg"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=log,
            start_new_session=True,
        )
        try:
            process.wait(SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            return {"error": f"No report within {SECONDS} s."}
        report = Path(folder, "report.json")
        if not report.exists():
            log.seek(0)
            said = log.read().decode(errors="replace").strip()[-500:]
            return {"error": f"Exit code {process.returncode}, and no report. {said}"}
        return json.loads(report.read_text(encoding="utf-8"))


def judge_line(entry, source):
    """Whether the line shown is one of those labelled. None if the entry labels no line."""
    if "lines" not in entry and "line_text" not in entry:
        return None
    if not source or not source["line"]:  # it may name only a function
        return "none"
    if "line_text" in entry:
        found = entry["line_text"] in source["text"]
    else:
        file = Path(entry.get("line_file", entry["path"]))
        found = Path(source["file"]).name == file.name and source["line"] in entry["lines"]
    return "right" if found else "wrong"


def measure(entry, folder):
    report = check(folder / entry["repository"] / entry["path"], entry["function"])
    grades = {function["grade"] for function in report.get("functions", {}).values()}
    grade = next((grade for grade in WORST_FIRST if grade in grades), "unknown")
    source = report["causes"][0].get("source") if report.get("causes") else None
    skipped = sum(law["status"] == "skipped" for law in report.get("laws", []))
    return {
        "id": entry["id"],
        "function": entry["function"],
        "verdict": entry["verdict"],
        "steps": entry.get("steps", False),
        "grade": grade,
        "source": source,
        "line": judge_line(entry, source),
        "skipped": None if grade == "unknown" else skipped,
        "error": report.get("error"),
    }


def share(rows, key, *values):
    count = sum(row[key] in values for row in rows)
    return f"{count} of {len(rows)} ({count / len(rows):.0%})" if rows else "0 of 0"


def summary(rows):
    right, edge, wrong = ([r for r in rows if r["verdict"] == label] for label in ("right", "edge", "wrong"))
    located = [row for row in wrong if row["line"]]
    skipped = [row["skipped"] for row in rows if row["function"] == "kmeans" and row["grade"] != "unknown"]
    return {
        "With a verdict": share(rows, "grade", *WORST_FIRST),
        "Correct programs graded wrong": share(right, "grade", "wrong"),
        "Programs with only an edge flaw graded wrong": share(edge, "grade", "wrong"),
        "Wrong programs graded wrong": share(wrong, "grade", "wrong"),
        "Wrong programs with the right line shown": share(located, "line", "right"),
        "Wrong programs with a wrong line shown": share(located, "line", "wrong"),
        "Median skipped laws, for k-means with a verdict": statistics.median(skipped) if skipped else None,
    }


def print_row(*values):
    cells = ("" if value is None else " ".join(str(value).split())[:100] for value in values)
    print("|", " | ".join(cell.replace("|", r"\|") for cell in cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.public", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--set", choices=["practice", "unseen"], default="unseen")
    parser.add_argument("--program", action="append", metavar="ID", help="only this one; may be repeated")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the rows here")
    options = parser.parse_args()
    folder = options.folder.resolve()
    entries = tomllib.loads((HERE / "programs.toml").read_text(encoding="utf-8"))["program"]
    if unknown := set(options.program or []) - {entry["id"] for entry in entries}:
        parser.error(f"no such program: {', '.join(sorted(unknown))}")
    chosen = [
        e for e in entries if (e["id"] in options.program if options.program else e["set"] == options.set)
    ]
    present = [e for e in chosen if (folder / e["repository"] / e["path"]).is_file()]
    if not present:
        parser.error(f"none of the chosen programs is in {folder}")

    print_row(*(column.capitalize() for column in COLUMNS))
    print_row(*["---"] * len(COLUMNS))
    rows = []
    with ThreadPoolExecutor(JOBS) as pool:
        for row in pool.map(lambda entry: measure(entry, folder), present):
            rows.append(row)
            print_row(*(row[column] for column in COLUMNS))
    if options.json:
        options.json.write_text(json.dumps(rows, indent=2) + "\n", encoding="utf-8")

    print("\n| Model-labelled programs | Measured |\n|---|---|")
    for name, value in summary(rows).items():
        print_row(name, value)
    if len(present) < len(chosen):
        print(f"\nLeft out: {len(chosen) - len(present)} of {len(chosen)}, which are not in the folder.")


if __name__ == "__main__":
    main()
