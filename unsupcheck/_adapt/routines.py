"""The functions and methods of a file, with what each reads and writes. This goes by their text alone."""

import ast
import builtins
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from unsupcheck._subject.worker.definitions import bound_by, called_in, statements
from unsupcheck.properties.names import STEP_NAMES, STOPPING, fits

_DEFINING = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
_IMPORTING = ("__import__", "import_module")
_OF_AN_ARRAY = {"shape", "T", "size", "ndim", "dtype", "values", "iloc", "loc", "columns", "index", "A", "I"}
# A routine that reaches one of these is never called on a guess.
_OUTSIDE = re.compile(
    r"open|input|(im)?(save|write).*|dump|to_(csv|excel|pickle|json)|tofile|system|popen|unlink|rmtree|rename"
    r"|ma?ke?dirs?|(load|read|imread|genfromtxt|url).*|exit|sleep|os|shutil|subprocess|requests",
    re.IGNORECASE,
)


class Slot(NamedTuple):
    """A place through which a routine gets a value."""

    name: str
    holder: str = ""  # none for a parameter. Else the model, a module, or a parameter that holds several
    required: bool = False


class Bundle(NamedTuple):
    """How a parameter that holds several values is written."""

    whole: str
    entry: str


_DICT, _TUPLE = Bundle("{{{0}}}", "{!r}: {}"), Bundle('namedtuple("Parts", {1})({0})', "{1}")
_OBJECT = Bundle("SimpleNamespace({0})", "{}={}")


@dataclass(frozen=True, eq=False)
class Routine:
    node: ast.FunctionDef
    owner: ast.ClassDef | None
    file: "File"

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def title(self) -> str:
        return f"{self.owner.name}.{self.name}" if self.owner else self.name

    @cached_property
    def reached(self) -> list["Routine"]:
        """Itself, and those of its file that it calls, directly or not."""
        found = [self]
        for routine in found:
            called = called_in(routine.node)
            found += [one for one in self.file.routines if one.name in called and one not in found]
        return found

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return [node for routine in self.reached for node in ast.walk(routine.node)]

    @property
    def is_safe(self) -> bool:
        words = (word for routine in self.reached for word in (*called_in(routine.node), *routine.globals))
        return not any(map(_OUTSIDE.fullmatch, words))

    @property
    def iterates(self) -> bool:
        """Whether it looks like the loop of a whole fit."""
        capped = any(fits(STEP_NAMES[STOPPING[0]], slot.name) and len(slot.name) > 4 for slot in self.slots)
        return capped or any(isinstance(node, ast.While) and not _counts(node) for node in self.nodes)

    @cached_property
    def parameters(self) -> dict[str, ast.expr | None]:
        """With their defaults."""
        arguments, static = self.node.args, "staticmethod" in map(ast.unparse, self.node.decorator_list)
        names = [one.arg for one in (*arguments.posonlyargs, *arguments.args)]
        defaults = [None] * (len(names) - len(arguments.defaults)) + list(arguments.defaults)
        positional = list(zip(names, defaults))[bool(self.owner and not static) :]
        return dict([*positional, *zip((one.arg for one in arguments.kwonlyargs), arguments.kw_defaults)])

    @cached_property
    def globals(self) -> set[str]:
        nodes = list(ast.walk(self.node))
        declared = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
        own = {node.arg for node in nodes if isinstance(node, ast.arg)}
        own |= {name for node in self.node.body for name in bound_by(node)} - declared
        return {node.id for node in nodes if isinstance(node, ast.Name)} - own - vars(builtins).keys()

    def _place(self, node: ast.AST) -> Slot | None:
        """The attribute, the global variable or the parameter that an expression is."""
        match node:
            case ast.Attribute(ast.Name("self"), name) if all(name != one.name for one in self.file.routines):
                return Slot(name, "model")
            case ast.Name(name) if name in self.parameters:
                return Slot(name, "", self.parameters[name] is None)
            case ast.Name(name) if name not in self.file.defined and any(
                name in r.globals for r in self.reached
            ):
                return Slot(name, self.file.module)
        return None

    @cached_property
    def bundles(self) -> dict[str, tuple[Bundle, list[str]]]:
        """The parameters that are taken apart, each with the names of its parts."""
        found: dict[str, tuple[Bundle, list[str]]] = {}
        unpacked = found.copy()
        called = [node.func for node in self.nodes if isinstance(node, ast.Call)]
        for node in self.nodes:
            match node:
                case ast.Assign([ast.Tuple(parts)], ast.Name(name)):
                    names = (getattr(part, "id", "").strip("_") or f"part{n}" for n, part in enumerate(parts))
                    unpacked[name] = _TUPLE, list(names)
                case ast.Subscript(ast.Name(name), ast.Constant(str(part))):
                    found.setdefault(name, (_DICT, []))[1].append(part)
                case ast.Attribute(ast.Name(name), part) if part not in _OF_AN_ARRAY and node not in called:
                    found.setdefault(name, (_OBJECT, []))[1].append(part)
        found |= unpacked
        return {name: found[name] for name in self.parameters if name in found}

    @cached_property
    def slots(self) -> list[Slot]:
        own = [Slot(name, "", default is None) for name, default in self.parameters.items()]
        parts = [Slot(part, name, kind is _TUPLE) for name, (kind, ps) in self.bundles.items() for part in ps]
        read = (self._place(node) for node in self.nodes if isinstance(getattr(node, "ctx", 0), ast.Load))
        outer = (slot for slot in read if slot and slot.holder)
        return list(dict.fromkeys([*(slot for slot in own if slot.name not in self.bundles), *parts, *outer]))

    @cached_property
    def written(self) -> list[Slot]:
        """A parameter counts only where it is changed in place."""
        found = []
        for node in (node for node in self.nodes if isinstance(getattr(node, "ctx", 0), ast.Store)):
            inner = node
            while isinstance(inner, ast.Subscript):
                inner = inner.value
            if (slot := self._place(inner)) and (slot.holder or inner is not node):
                found.append(slot)
        return list(dict.fromkeys(found))

    def reworks(self, slot: Slot) -> bool:
        """Whether a loop gives the slot new values, as that of a whole fit does with its start."""
        loops = (node for node in ast.walk(self.node) if isinstance(node, ast.For | ast.While))
        return slot in self.written or any(slot.name in bound_by(loop) for loop in loops)

    @property
    def callers(self) -> list["Routine"]:
        return [other for other in self.file.routines if self in other.reached[1:]]

    @property
    def settings(self) -> dict[str, str]:
        """The attributes that the constructor sets to plain values, unless it is told otherwise."""
        found = {}
        for built in (r for r in self.file.routines if r.owner is self.owner and r.name == "__init__"):
            for node in (node for node in built.node.body if isinstance(node, ast.Assign)):
                targets, values = (getattr(part, "elts", [part]) for part in (node.targets[0], node.value))
                for target, value in zip(targets, values):
                    with suppress(ValueError, AttributeError):
                        plain = built.parameters.get(getattr(value, "id", "")) or value
                        found[target.attr] = repr(ast.literal_eval(plain))
        return found

    def lines(self, given: Mapping[Slot, str], *, by_row: bool) -> list[str]:
        """Python that calls it. A model is built without its constructor, which may do a whole fit."""
        lines, callee = [], f"{self.file.module}.{self.name}"
        if self.owner:
            kind = f"{self.file.module}.{self.owner.name}"
            private = self.name.startswith("__")
            lines, callee = (
                [f"model = object.__new__({kind})"],
                f"model.{f'_{self.owner.name}' * private}{self.name}",
            )
            used = {slot.name for slot in (*self.slots, *self.written) if slot.holder == "model"}
            given = {
                Slot(name, "model"): text for name, text in self.settings.items() if name in used
            } | dict(given)
        arguments = {slot.name: text for slot, text in given.items() if not slot.holder}
        for name, (bundle, parts) in self.bundles.items():
            entries = (bundle.entry.format(s.name, text) for s, text in given.items() if s.holder == name)
            arguments[name] = bundle.whole.format(", ".join(entries), parts)
        outer = (
            (slot, text) for slot, text in given.items() if slot.holder and slot.holder not in self.bundles
        )
        lines += [f"{slot.holder}.{slot.name} = {text}" for slot, text in outer]
        call = f"{callee}({', '.join(f'{name}={text}' for name, text in arguments.items())})"
        return [*lines, f"result = [{call} for row in X]" if by_row else f"result = {call}"]

    def feeds(self, other: "Routine") -> bool:
        """Whether the code itself hands what this one gives, as it is, to the other."""
        if {slot for slot in self.written if slot.holder} & {*other.slots}:
            return True
        nodes = [node for file in {self.file, other.file} for top in file.top for node in ast.walk(top)]
        results = [node for node in nodes if isinstance(node, ast.Assign) and _calls(node.value, self.name)]
        names = {name for node in results for name in bound_by(node)}
        passed = (part for node in nodes if _calls(node, other.name) for part in ast.iter_child_nodes(node))
        return any(getattr(part, "id", None) in names or _calls(part, self.name) for part in passed)


def _counts(loop: ast.While) -> bool:
    """As in `while i < m`, with `i += 1` in it."""
    counter = getattr(getattr(loop.test, "left", None), "id", None)
    return any(isinstance(node, ast.AugAssign) and counter in bound_by(node) for node in loop.body)


def _calls(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Call) and called_in(node)[0] == name


class File:
    def __init__(self, path: Path, module: str) -> None:
        """`module` is what a wrapper calls it."""
        self.path, self.module, self.top = path, module, [node for _, node in statements(path)]
        everything = [node for top in self.top for node in ast.walk(top)]
        self.defined = {name for node in everything if isinstance(node, _DEFINING) for name in bound_by(node)}
        last = {node.name: node for node in self.top if isinstance(node, ast.FunctionDef | ast.ClassDef)}
        self.routines = [Routine(node, owner, self) for owner, node in _functions(last.values())]
        origins = (getattr(node, "module", 0) for node in everything if isinstance(node, ast.ImportFrom))
        names = (node.name for node in everything if isinstance(node, ast.alias))
        calls = (node for node in everything if isinstance(node, ast.Call))
        texts = (text for call in calls if called_in(call)[0] in _IMPORTING for text in call.args)
        self.imported = {str(name) for name in (*origins, *names, *(getattr(t, "value", 0) for t in texts))}

    def mentions(self, routine: Routine) -> bool:
        words = (
            getattr(node, key, 0)
            for top in self.top
            for node in ast.walk(top)
            for key in ("id", "attr", "name")
        )
        return (routine.owner or routine).name in words


def _functions(nodes: Iterable[ast.stmt]) -> Iterator[tuple[ast.ClassDef | None, ast.FunctionDef]]:
    for node in nodes:
        owner = node if isinstance(node, ast.ClassDef) else None
        yield from (
            (owner, one) for one in (owner.body if owner else [node]) if isinstance(one, ast.FunctionDef)
        )


def files_of(path: Path) -> list[File]:
    """The file, and those beside it that it imports."""
    files = [File(path, "theirs")]
    stems = {name.rpartition(".")[2] for name in files[0].imported} - {path.stem}
    for sibling in sorted(one for one in path.parent.glob("*.py") if one.stem in stems):
        with suppress(OSError, SyntaxError, ValueError):
            files.append(File(sibling, f"theirs_{len(files)}"))
    return files
