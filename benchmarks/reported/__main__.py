"""Check releases that have a reported bug, and their fixed controls.

A bug is caught if a law fails on the broken release and is passed or fragile on the control.
The bugs are in the TOML files beside this one; field.toml describes the keys.
"""

import argparse
import functools
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

from . import environments
from .environments import NoVerdict

HERE = Path(__file__).resolve().parent
OLD_PYTHONS = {"3.6", "3.7"}  # too old for --python


def load(paths=None):
    return [
        {**bug, "file": path.name}
        for path in paths or sorted(HERE.glob("*.toml"))
        for bug in tomllib.loads(path.read_text(encoding="utf-8")).get("bug", [])
    ]


def reach(subject, python, pins, cache):
    """Install the pins. Return the arguments of `check` that reach the subject, and variables to set."""
    if ":" in subject:  # module:Name, without a wrapper
        return [subject, "--python", str(environments.python(cache, python, pins))], {}
    path = HERE / "subjects" / subject
    if path.suffix == ".R":
        return ["--exec", shlex.join([str(environments.rscript(cache, pins)), str(path)])], {}
    if path.suffix in (".mjs", ".cjs"):
        modules = environments.node_modules(cache, pins)
        return ["--exec", shlex.join(["node", str(path)])], {"NODE_PATH": str(modules)}
    interpreter = str(environments.python(cache, python, pins))
    if python in OLD_PYTHONS:
        return ["--exec", shlex.join([interpreter, str(HERE / "old_worker.py"), str(path)])], {}
    return [str(path), "--python", interpreter], {}


@functools.cache
def check(subject, function, python, pins, only, checker, profile, seed, cache):
    """The laws of the JSON report, by `id[variant]`."""
    arguments, variables = reach(subject, python, pins, cache)
    command = [checker, "-m", "unsupcheck", "check", *arguments, *(f"--only={glob}" for glob in only)]
    command += ["--as", function] if function else []
    command += ["--generated-only", f"--profile={profile}", f"--seed={seed}", "--json=report.json"]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True)
        path = Path(folder, "report.json")
        report = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    if done.returncode not in (0, 1) or not report.get("complete"):
        raise NoVerdict(f"run failed:\n{report.get('error') or (done.stdout + done.stderr).strip()[-1000:]}")
    return {law["id"] + (f"[{law['variant']}]" if law["variant"] else ""): law for law in report["laws"]}


def check_side(bug, side, only, options):
    def setting(key, default=None):
        return bug.get(f"{side}_{key}", bug.get(key, default))

    pins = (*setting("pins", []), *bug.get(side, []))
    arguments = setting("subject"), setting("function"), setting("python"), pins, tuple(only)
    try:
        return check(*arguments, options.checker, options.profile, options.seed, options.cache)
    except NoVerdict as error:
        raise NoVerdict(f"{side} {error}") from error


def compare(broken, control, unrelated):
    def laws(on_broken, on_control):
        return [
            name
            for name, law in broken.items()
            if law["status"] == on_broken
            and control.get(name, {}).get("status") in on_control
            and law["id"] not in unrelated
        ]

    catching, fragile = laws("failed", {"passed", "fragile"}), laws("fragile", {"passed"})
    return {
        "result": "caught" if catching else "fragile only" if fragile else "missed",
        "catching": catching,
        "fragile": fragile,
        "failed_on_both": laws("failed", {"failed"}),
        "laws": {"broken": broken, "control": control},
    }


def measure(bug, options):
    if "needs" in bug:
        return {**bug, "result": "outside"}
    try:
        broken = check_side(bug, "broken", bug.get("only", []), options)
        # A law's cases do not depend on which others are selected, so the control meets only these.
        suspect = [name for name, law in broken.items() if law["status"] in ("failed", "fragile")]
        control = check_side(bug, "control", suspect, options) if suspect else {}
    except NoVerdict as error:
        print(f"{bug['id']}: {error}", file=sys.stderr)
        return {**bug, "result": "no verdict", "error": str(error)}
    return bug | compare(broken, control, bug.get("unrelated", []))


def line(row):
    result = f"needs {row['needs']}" if row["result"] == "outside" else row["result"]
    if "error" in row:
        result += f" ({row['error'].split(':')[0]})"
    laws = row.get("catching") or row.get("fragile") or []
    cells = [
        f"[{row['id']}]({row['report']})",
        ", ".join(row.get("broken", [])).replace("==", " "),
        ", ".join(f"`{glob}`" for glob in row.get("only", [])) or row.get("function", ""),
        result,
        f"`{laws[0]}`" if laws else "",
    ]
    return f"| {' | '.join(cells)} |"


def rate(name, rows):
    counts = Counter(row["result"] for row in rows)
    decided = counts["caught"] + counts["fragile only"] + counts["missed"]
    share = f" ({counts['caught'] / decided:.0%})" if decided else ""
    others = " | ".join(str(counts[result]) for result in ("fragile only", "missed", "no verdict", "outside"))
    return f"| {name} | {counts['caught']} of {decided}{share} | {others} |"


def markdown(rows):
    files = sorted({row["file"] for row in rows})
    return "\n".join(
        [
            "| Report | Release | Function | Result | First catching law |",
            "|---|---|---|---|---|",
            *map(line, rows),
            "",
            "| Bugs | Caught | Fragile only | Missed | No verdict | Outside the contract |",
            "|---|---|---|---|---|---|",
            *(rate(file, [row for row in rows if row["file"] == file]) for file in files),
            rate("all", rows),
        ]
    )


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reported", description=__doc__)
    add = parser.add_argument
    add("--bug", action="append", metavar="ID", help="run only this bug; may be repeated")
    add("--list", type=Path, metavar="FILE.toml", help="run only this list: a path, or a name in this folder")
    add("--profile", choices=["quick", "standard", "deep"], default="standard")
    add("--checker", default=sys.executable, metavar="PYTHON", help="whose unsupcheck is measured")
    add("--seed", type=int, default=0)
    add("--json", type=Path, metavar="FILE", help="write every row, with the laws of both sides")
    add("--cache", type=Path, default="~/.cache/unsupcheck-reported", metavar="DIR", help="for environments")
    options = parser.parse_args()
    if not (checker := shutil.which(options.checker)):
        parser.error(f"no interpreter {options.checker}")
    options.checker = os.path.abspath(checker)  # resolving links would leave its virtual environment
    options.cache = options.cache.expanduser().resolve()

    paths = None
    if options.list:
        paths = [path for path in (options.list, HERE / options.list) if path.is_file()][:1]
        if not paths:
            parser.error(f"no list {options.list}")
    bugs = [bug for bug in load(paths) if not options.bug or bug["id"] in options.bug]
    if unknown := set(options.bug or []) - {bug["id"] for bug in bugs}:
        parser.error(f"no bug {', '.join(sorted(unknown))}")
    rows = []
    for bug in bugs:
        rows.append(measure(bug, options))
        print(f"[{len(rows)}/{len(bugs)}] {bug['id']}: {rows[-1]['result']}", file=sys.stderr)
        if options.json:  # after each row, as a whole run is long
            results = {"seed": options.seed, "profile": options.profile, "bugs": rows}
            options.json.write_text(json.dumps(results, indent=1) + "\n")
    print(markdown(rows))
    return 2 if any(row["result"] == "no verdict" for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main())
