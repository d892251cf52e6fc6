"""How an exported test reaches the subject without unsupcheck."""

import ast
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from unsupcheck import _messages
from unsupcheck._export.tracing import Untraceable, is_name
from unsupcheck._settings import BUILTIN_FOLDER, Source
from unsupcheck._subject.sources import file_of, is_script
from unsupcheck._subject.worker import estimators, starts
from unsupcheck._subject.worker.definitions import bound_by, names_in

_DEFINITIONS = '''\
def definitions(path):
    """The imports, definitions and constants of a script or a notebook, without running the rest."""
    sys.path.append(str(path.parent))
    module, cells = types.ModuleType("theirs"), [path.read_text(encoding="utf-8")]
    if path.suffix == ".ipynb":
        cells = ["".join(c["source"]) for c in json.loads(cells[0])["cells"] if c["cell_type"] == "code"]
    for cell in cells:
        with suppress(SyntaxError):
            for node in ast.parse(re.sub(r"(?m)^( *)[%!].*", r"\\1pass", cell)).body:
                defines = isinstance(node, (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef))
                calls = any(isinstance(part, ast.Call) for part in ast.walk(node))
                if defines or (isinstance(node, ast.Assign) and not calls):
                    with suppress(Exception):
                        exec(compile(ast.Module([node], []), str(path), "exec"), vars(module))
    return module
'''


class Reach(NamedTuple):
    top: list[str]  # statements that go above the test
    helpers: tuple[str, ...] = ()  # and below it
    copied: bool = False  # from the user's own wrapper


def _place(path: Path, folder: Path) -> str:
    parts = Path(_messages.relative(path, folder)).parts
    up, rest = parts.count(".."), Path(*(part for part in parts if part != "..")).as_posix()
    return f"Path(__file__).resolve().{f'parents[{up}]' if up else 'parent'}" + f" / {rest!r}" * (rest != ".")


def _finding(place: Path, folder: Path) -> str:
    return f"sys.path.insert(0, str({_place(place, folder)}))"


def _importing(file: Path, folder: Path) -> tuple[str, str]:
    """The statement that lets Python find the file, and its name as a module."""
    root, parts = file.absolute().parent, [file.stem]
    while (root / "__init__.py").is_file() and root != root.parent:
        root, parts = root.parent, [root.name, *parts]
    return _finding(root, folder), ".".join(parts).removesuffix(".__init__")


def _is_module(name: str) -> bool:
    return all(map(is_name, name.split("."))) and name not in sys.stdlib_module_names


def _finding_module(module: str, folder: Path, *places: Path) -> list[str]:
    """A worker also finds modules in the current folder, and beside a wrapper."""
    top = module.partition(".")[0]
    near = (place for place in (*places, Path()) if (place / top).is_dir() or (place / f"{top}.py").is_file())
    return [_finding(place, folder) for place in near if place != BUILTIN_FOLDER][:1]


def _from_us(node: ast.AST) -> bool:
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return False
    names = [node.module or ""] if isinstance(node, ast.ImportFrom) else [one.name for one in node.names]
    return any(name.partition(".")[0] == "unsupcheck" for name in names)


def _needed(nodes: list[ast.stmt], names: Iterable[str]) -> list[ast.stmt]:
    """The statements that these names rest on."""
    wanted, kept = set(names), list[ast.stmt]()
    while more := [node for node in nodes if node not in kept and bound_by(node) & wanted]:
        kept += more
        wanted |= names_in(more)
    return [node for node in nodes if node in kept]


class _Plainer(ast.NodeTransformer):
    """Without annotations, which would drag in more, and with plain names for what is borrowed from us."""

    def __init__(self, *, steering: bool = False) -> None:
        self.steering = steering  # whether the test gives a start
        self.borrowed: set[str] = set()
        self.steers = False

    def visit_If(self, node: ast.If) -> ast.AST | None:
        if not (_from_us(node.body[0]) and bound_by(node.body[0]) == {"starts"}):
            return self.generic_visit(node)
        self.steers |= self.steering
        return self.generic_visit(ast.If(node.test, node.body[1:], [])) if self.steering else None

    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if getattr(node.value, "id", "") not in ("estimators", "starts"):
            return self.generic_visit(node)
        self.borrowed.add(node.attr)
        return ast.Name(node.attr, ast.Load())


def _borrowed(names: set[str], function: str) -> list[ast.stmt]:
    """What a wrapper uses of `estimators`, with only this function's rows of its table."""
    tree = _Plainer().visit(ast.parse(Path(estimators.__file__).read_text(encoding="utf-8")))
    others = [name for name, row in estimators.ESTIMATORS.items() if row.function != function]
    for table in (node.value for node in tree.body if "ESTIMATORS" in bound_by(node)):
        for place in reversed(range(len(table.keys))):
            if table.keys[place].value in others:
                table.values[place] = ast.Constant(None)
    return _needed(tree.body, names)


def _steering() -> list[ast.stmt]:
    return _needed(
        _Plainer().visit(ast.parse(Path(starts.__file__).read_text(encoding="utf-8"))).body, ["steered"]
    )


def _loading(node: ast.stmt, beside: Path, folder: Path) -> tuple[list[str], bool] | None:
    """In place of `theirs = load_definitions(...)`, and whether that takes the helper."""
    match node:
        case ast.Assign(
            [ast.Name(name)], ast.Call(ast.Name("load_definitions"), [ast.Constant(path)], named)
        ):
            file = (beside if named else Path()) / str(path)
        case _:
            return None
    finding, module = _importing(file, folder)
    if file.suffix == ".py" and _is_module(module) and not is_script(Source(str(file))):
        return [finding, f"import {module} as {name}"], False
    return [f"{name} = definitions({_place(file, folder)})"], True


def _as_written(node: ast.stmt, text: str) -> str:
    """With its own layout and comments, unless it has been changed."""
    written = ast.get_source_segment(text, node) or ""
    return written if ast.unparse(ast.parse(written)) == ast.unparse(node) else ast.unparse(node)


def _inlined(text: str, name: str, beside: Path, folder: Path, steering: bool = False) -> Reach:
    top, late, plainer = list[str](), list[str](), _Plainer(steering=steering)
    needed = {node.lineno for node in _needed(_Plainer().visit(ast.parse(text)).body, [name])}
    for node in (plainer.visit(node) for node in ast.parse(text).body if node.lineno in needed):
        if _from_us(node) and bound_by(node) <= {"load_definitions", "estimators"}:
            continue
        if loading := _loading(node, beside, folder):
            top += [_DEFINITIONS] * loading[1] + loading[0]
            continue
        if any(map(_from_us, ast.walk(node))) or "load_definitions" in names_in([node]):
            raise Untraceable(f"the subject needs unsupcheck for {ast.unparse(node).splitlines()[0]!r}")
        if isinstance(node, ast.Import | ast.ImportFrom):
            top += _finding_module(getattr(node, "module", None) or node.names[0].name, folder, beside)
        needs_helpers = not isinstance(node, ast.FunctionDef) and plainer.borrowed & names_in([node])
        (late if late or needs_helpers else top).append(_as_written(node, text))
    ours = [*_borrowed(plainer.borrowed, name.partition("__")[0]), *(_steering() if plainer.steers else ())]
    return Reach(top, (*map(ast.unparse, ours), *late))


def reach(source: Source, name: str, folder: Path, *, steering: bool) -> Reach:
    """The code that defines the function of that name, for a test in this folder."""
    if source.wrapper:
        return _inlined(source.wrapper, name, Path(), folder, steering)
    if source.builtin:
        text = (BUILTIN_FOLDER / f"{source.builtin}.py").read_text(encoding="utf-8")
        return _inlined(text, name, BUILTIN_FOLDER, folder)
    subject = source.subject or ""
    if not (file := file_of(source)) and _is_module(subject):
        return Reach([*_finding_module(subject, folder), f"from {subject} import {name}"])
    file = file or Path(subject)
    text = file.read_text(encoding="utf-8-sig")
    if any(map(_from_us, ast.walk(ast.parse(text)))):
        return _inlined(text, name, file.parent, folder, steering)._replace(copied=True)
    finding, module = _importing(file, folder)
    if _is_module(module) and file.suffix == ".py":
        return Reach([finding, f"from {module} import {name}"])
    return Reach([finding, f"{name} = runpy.run_path(str({_place(file, folder)}))[{name!r}]"])
