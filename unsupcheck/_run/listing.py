"""The subject's source, as far as one case runs it: its functions, their statements, and places in them."""

import ast
import copy
import re
from collections.abc import Iterator, Sequence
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


def expression_field(node: ast.stmt) -> str:
    """The field that holds what the statement itself works out, if there is one."""
    if isinstance(node, ast.If | ast.While):
        return "test"
    return "iter" if isinstance(node, ast.For) else "value" * bool(getattr(node, "value", None))


@dataclass(eq=False)
class Site:
    """One statement. Of a loop or a branch, that is its head."""

    routine: "Routine"
    node: Any
    function: str  # the innermost one
    branch: "Site | None"  # the `if` that it depends on

    @cached_property
    def writes(self) -> set[str]:
        node = self.node
        if isinstance(node, ast.If):
            return {f"if {node.lineno}"}
        targets = [node.value.func.value] if _adds(node) else getattr(node, "targets", [])
        return {
            name for target in [*targets, getattr(node, "target", ast.Pass())] for name in _stored(target)
        }

    @cached_property
    def reads(self) -> set[str]:
        node, held_in = self.node, expression_field(self.node)
        targets = [*getattr(node, "targets", []), *([node.target] if isinstance(node, ast.AugAssign) else [])]
        in_part = [t for t in targets if isinstance(t, ast.Subscript) or isinstance(node, ast.AugAssign)]
        own = _variables(*([getattr(node, held_in)] if held_in else []), *in_part)
        return own | (self.branch.writes if self.branch else set())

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
        return min(node.lineno for node in (self.node, *self.node.decorator_list))

    def _rewrite(self, text: str) -> Rewrite:
        # The class keeps `super()` and private names working.
        head = f"class {self.owner or '_'}:\n" if text[0].isspace() else ""
        return self.file, self.first, self.node.name, head + text

    def with_line(self, number: int, line: str) -> Rewrite:
        numbers = range(self.node.lineno, (self.node.end_lineno or 0) + 1)
        return self._rewrite("\n".join(line if n == number else self.lines[n - 1] for n in numbers))

    def noting(self, numbers: dict[tuple[int, int], int]) -> Rewrite:
        """With a note of the value of each statement that has a number, by its line and column."""
        node = _Noting(numbers).visit(copy.deepcopy(self.node))
        if self.owner:
            node = ast.ClassDef(self.owner, [], [], [node], [])
        return self.file, self.first, self.node.name, ast.unparse(node)

    def edited(self, number: int, line: str) -> "Routine":
        lines = [*self.lines[: number - 1], line, *self.lines[number:]]
        return next(r for r in routines(self.file, lines) if r.first == self.first)


class _Noting(ast.NodeTransformer):
    def __init__(self, numbers: dict[tuple[int, int], int]) -> None:
        self.numbers = numbers

    def visit(self, node: Any) -> Any:
        self.generic_visit(node)
        number = self.numbers.get((node.lineno, node.col_offset)) if isinstance(node, ast.stmt) else None
        if number is None or not (held_in := expression_field(node)):
            return node

        def noted(value: ast.expr) -> ast.Call:
            return ast.Call(ast.Name(END), [ast.Call(ast.Name(BEGIN), [ast.Constant(number)], []), value], [])

        if _adds(node):
            node.value.args[-1] = noted(node.value.args[-1])
            return node
        setattr(node, held_in, noted(getattr(node, held_in)))
        return [node, ast.Expr(noted(node.target))] if isinstance(node, ast.AugAssign) else node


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
        numbers: dict[Routine, dict[tuple[int, int], int]] = {routine: {} for routine in self.routines}
        for number, site in enumerate(self.sites):
            numbers[site.routine][site.node.lineno, site.node.col_offset] = number
        return [routine.noting(own) for routine, own in numbers.items()]

    def site_at(self, file: str, line: int) -> Site | None:
        own = (site for site in reversed(self.sites) if site.routine.file == file)
        return next((site for site in own if site.node.lineno <= line <= site.node.end_lineno), None)
