"""The subject's source, as far as one case runs it: its functions, their statements, and places in them."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from unsupcheck import _messages
from unsupcheck._run.verdict import Place
from unsupcheck._subject.worker.rewriting import BEGIN, END

_AROUND = 3  # lines on each side
_CELL = re.compile(r"(.*\.ipynb), code cell (\d+)", re.IGNORECASE)
_ADDING = ("append", "extend", "add", "insert")
Rewrite = tuple[str, int, str, str]  # a function's file, first line, name and new text
Insertion = tuple[int, int, str]  # a line, a column and a text


def place_at(file: str, lines: Sequence[str], line: int, function: str) -> Place:
    """Line 0 stands for the function as a whole."""
    cell = _CELL.fullmatch(file)
    near = range(max(line - _AROUND, 1), min(line + _AROUND, len(lines)) + 1) if line else ()
    around = tuple((number, lines[number - 1].rstrip()) for number in near)
    name, text = _messages.short_path(cell[1] if cell else file), dict(around).get(line, "").strip()
    return Place(name, line, function, text, around=around, cell=int(cell[2]) if cell else 0)


def variable(node: ast.AST) -> str:
    """The name under which a value is kept, as `x` or `self.x`. It is empty for any other expression."""
    if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self":
        return f"self.{node.attr}"
    return node.id if isinstance(node, ast.Name) and node.id != "self" else ""


def _variables(*nodes: ast.AST) -> set[str]:
    return {variable(part) for node in nodes for part in ast.walk(node)} - {""}


def _stored(target: ast.AST) -> set[str]:
    if isinstance(target, ast.Tuple | ast.List):
        return {name for part in target.elts for name in _stored(part)}
    inner = getattr(target, "value", None)
    return {variable(target)} if variable(target) else _stored(inner) if isinstance(inner, ast.AST) else set()


def _adds(node: ast.stmt) -> bool:
    """Whether it is like `rows.append(row)`."""
    call = node.value if isinstance(node, ast.Expr) else None
    return isinstance(call, ast.Call) and getattr(call.func, "attr", "") in _ADDING and bool(call.args)


@dataclass(eq=False)
class Site:
    """One statement. Of a loop or a branch, that is its head."""

    routine: "Routine"
    node: Any
    function: str  # the innermost one
    branch: "Site | None"  # the `if` that it depends on

    @property
    def expression(self) -> Any:
        """What it works out itself, if anything."""
        if isinstance(self.node, ast.If | ast.While):
            return self.node.test
        return self.node.iter if isinstance(self.node, ast.For) else getattr(self.node, "value", None)

    @property
    def targets(self) -> list[ast.expr]:
        if _adds(self.node):
            return [self.node.value.func.value]
        return [self.node.target] if hasattr(self.node, "target") else getattr(self.node, "targets", [])

    @cached_property
    def writes(self) -> set[str]:
        if isinstance(self.node, ast.If):
            return {f"if {self.node.lineno}"}
        return {name for target in self.targets for name in _stored(target)}

    @cached_property
    def reads(self) -> set[str]:
        in_part = [
            target for target in self.targets if not variable(target) and not isinstance(target, ast.Tuple)
        ]
        updated = self.targets if isinstance(self.node, ast.AugAssign) else in_part
        return _variables(*filter(None, [self.expression]), *updated) | (
            self.branch.writes if self.branch else set()
        )

    def noting(self, number: int) -> Iterator[Insertion]:
        """What to insert so that the worker notes its value. After `+=`, that is also the sum."""
        node, opening = self.node, f"({END}({BEGIN}({number}), ("
        if own := node.value.args[-1] if _adds(node) else self.expression:
            yield from ((own.lineno, own.col_offset, opening), (own.end_lineno, own.end_col_offset, ")))"))
        if isinstance(node, ast.AugAssign):
            yield self.node.end_lineno, self.node.end_col_offset, f"; {opening}{ast.unparse(node.target)})))"

    def place(self, line: int) -> Place:
        return place_at(self.routine.file, self.routine.lines, line, self.function)


@dataclass(eq=False)
class Routine:
    """A function or a method that is not inside another."""

    file: str
    lines: Sequence[str] = field(repr=False)  # of the file
    node: ast.FunctionDef
    owner: str  # its class

    @property
    def first(self) -> int:
        return min([self.node.lineno, *(decorator.lineno for decorator in self.node.decorator_list)])

    def _rewrite(self, lines: Sequence[str]) -> Rewrite:
        """Each line keeps its number. The class keeps `super()` and private names working."""
        head = f"class {self.owner or '_'}:" if self.node.col_offset else ""
        own = lines[self.node.lineno - 1 : self.node.end_lineno]
        return self.file, self.first, self.node.name, head + "\n" * (self.node.lineno - 1) + "\n".join(own)

    def with_line(self, number: int, line: str) -> Rewrite:
        return self._rewrite([*self.lines[: number - 1], line, *self.lines[number:]])

    def with_insertions(self, insertions: Iterable[Insertion]) -> Rewrite:
        lines = [line.encode() for line in self.lines]  # Python counts columns in bytes
        for number, column, text in sorted(insertions, key=lambda one: one[:2])[::-1]:
            lines[number - 1] = lines[number - 1][:column] + text.encode() + lines[number - 1][column:]
        return self._rewrite([line.decode() for line in lines])


def routines(file: str, lines: Sequence[str]) -> Iterator[Routine]:
    def within(node: ast.AST, owner: str) -> Iterator[Routine]:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.FunctionDef):
                yield Routine(file, lines, child, owner)
            elif isinstance(child, ast.stmt):
                yield from within(child, child.name if isinstance(child, ast.ClassDef) else owner)

    with suppress(SyntaxError, ValueError, RecursionError):  # another Python may read what this one cannot
        yield from within(ast.parse("\n".join(lines)), "")


def _sites(routine: Routine, node: ast.AST, function: str, branch: Site | None) -> Iterator[Site]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef):
            yield from _sites(routine, child, child.name, None)
        elif isinstance(child, ast.stmt):
            yield (site := Site(routine, child, function, branch))
            yield from _sites(routine, child, function, site if isinstance(child, ast.If) else branch)
        elif not isinstance(child, ast.expr):
            yield from _sites(routine, child, function, branch)


@dataclass
class Listing:
    routines: list[Routine]

    @classmethod
    def of(cls, sources: dict[str, list[str]], ran: dict[str, list[int]]) -> "Listing":
        every = (routine for file, lines in sources.items() for routine in routines(file, lines))
        return cls([r for r in every if any(r.first <= n <= (r.node.end_lineno or 0) for n in ran[r.file])])

    @cached_property
    def sites(self) -> list[Site]:
        return [site for one in self.routines for site in _sites(one, one.node, one.node.name, None)]

    @cached_property
    def noting(self) -> list[Rewrite]:
        """All its functions, rewritten to note the value of each statement under its place in `sites`."""
        notes = defaultdict[Routine, list[Insertion]](list)
        for number, site in enumerate(self.sites):
            notes[site.routine] += site.noting(number)
        return [routine.with_insertions(own) for routine, own in notes.items()]

    def edited(self, routine: Routine, number: int, line: str) -> "Listing":
        lines = [*routine.lines[: number - 1], line, *routine.lines[number:]]
        new = next(one for one in routines(routine.file, lines) if one.first == routine.first)
        return Listing([new if one is routine else one for one in self.routines])

    def site_at(self, file: str, line: int) -> Site | None:
        own = (site for site in reversed(self.sites) if site.routine.file == file)
        return next((site for site in own if site.node.lineno <= line <= site.node.end_lineno), None)
