"""Single edits of one line that undo a usual slip, each with a rank: the lower, the more usual."""

import ast
import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any, NamedTuple

from unsupcheck._run.listing import Site, variable

Variables = dict[str, tuple[list[int], str]]  # the shape and the kind of dtype of each
Change = tuple[int, str]  # a rank, and an expression's new text

_OPERATORS: dict[type, tuple[str, str]] = {
    ast.Add: ("+", "- *"),
    ast.Sub: ("-", "+"),
    ast.Mult: ("*", "/ @ ** +"),
    ast.Div: ("/", "*"),
    ast.FloorDiv: ("//", "/"),
    ast.MatMult: ("@", "*"),
    ast.Pow: ("**", "*"),
    ast.BitXor: ("^", "**"),
    ast.Lt: ("<", "> <="),
    ast.LtE: ("<=", ">= <"),
    ast.Gt: (">", "< >="),
    ast.GtE: (">=", "<= >"),
    ast.Eq: ("==", "!="),
    ast.NotEq: ("!=", "=="),
    ast.And: ("and", "or"),
    ast.Or: ("or", "and"),
}
# Any name in a group may have been written for any other.
_ALIKE = (
    *("min max mean", "amin amax", "argmin argmax", "minimum maximum", "sum mean", "median mean", "std var"),
    *("abs square", "absolute square", "sqrt square", "any all", "log log2 log10", "multiply dot outer"),
    *("zeros ones", "empty zeros", "ones eye", "int float", "corrcoef cov", "pdf logpdf", "det trace"),
    *("euclidean sqeuclidean", "cityblock euclidean", "manhattan euclidean", "eig eigh"),
)
_KEYWORDS = {
    "sum|mean|std|var|norm|a?(arg)?(min|max)|average": ("axis=0", "axis=1"),
    "cov": ("rowvar=False", "bias=True"),
    "std|var": ("ddof=1",),
    "sort|sorted": ("reverse=True",),
    "choice": ("replace=False",),
    "(as)?array|(zeros|empty)_like": ("dtype=float",),
}
_DROPPED = "sqrt|abs|absolute|square|exp|log|int|round|sort|sorted|inv|pinv|transpose|flip"
_NUMBERS = {0: (1,), 1: (0, 2, -1), 2: (1, 0.5, 3), 3: (2,), 0.5: (1, 2)}
_ATOMS = (ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.Constant, ast.List, ast.ListComp)


class Edit(NamedTuple):
    rank: int
    site: Site
    line: int
    text: str  # of the whole line


def _alike(name: str) -> list[str]:
    return [other for group in map(str.split, _ALIKE) if name in group for other in group if other != name]


class _Editor:
    def __init__(self, site: Site, variables: Variables) -> None:
        self.site, self.variables, self.lines = site, variables, site.routine.lines

    def around(self, node: Any) -> tuple[str, str, str]:
        """The text of its lines before it, its own, and the rest. Python counts columns in bytes."""
        lines = [line.encode() for line in self.lines[node.lineno - 1 : node.end_lineno]]
        whole = b"\n".join(lines)
        end = len(whole) - len(lines[-1]) + node.end_col_offset
        return whole[: node.col_offset].decode(), whole[node.col_offset : end].decode(), whole[end:].decode()

    def text(self, node: ast.AST) -> str:
        return self.around(node)[1]

    def atom(self, node: ast.AST) -> str:
        return self.text(node) if isinstance(node, _ATOMS) else f"({self.text(node)})"

    def edits(self, node: Any, changes: Iterator[Change]) -> Iterator[Edit]:
        before, _, after = self.around(node)
        for rank, text in changes:
            lines = dict(enumerate(f"{before}{text}{after}".split("\n"), node.lineno))
            changed = [number for number, line in lines.items() if line != self.lines[number - 1]]
            if len(changed) == 1 and max(lines) == node.end_lineno:
                yield Edit(rank, self.site, changed[0], lines[changed[0]])

    def operators(self, node: Any, left: Any, operator: ast.AST) -> Iterator[Change]:
        sign, others = _OPERATORS.get(type(operator), ("", ""))
        text = self.text(node)
        start = text.index(self.text(left)) + len(self.text(left))
        for place, other in enumerate(others.split()):
            yield min(place, 1), text[:start] + text[start:].replace(sign, other, 1)

    def of_arithmetic(self, node: ast.BinOp) -> Iterator[Change]:
        yield from self.operators(node, node.left, node.op)
        sign, left, right = _OPERATORS.get(type(node.op), "%")[0], self.atom(node.left), self.atom(node.right)
        yield from ((1, left), (1, right))
        if sign in "-/@":
            yield 1, f"{right} {sign} {left}"
        if sign == "/":
            yield from ((1, f"{left} / ({self.text(node.right)} {step} 1)") for step in "-+")

    def of_a_call(self, node: ast.Call) -> Iterator[Change]:
        name, callee = getattr(node.func, "attr", getattr(node.func, "id", "")), self.text(node.func)
        text, arguments = self.text(node), [self.text(part) for part in (*node.args, *node.keywords)]
        for other in _alike(name):
            yield 0, callee.removesuffix(name) + other + text.removeprefix(callee)
        if re.fullmatch(_DROPPED, name) and len(node.args) == 1:
            yield 0, self.atom(node.args[0])
            yield 1, f"{self.atom(node.args[0])} ** 2"
        for keyword in node.keywords:
            yield 1, f"{callee}({', '.join(one for one in arguments if one != self.text(keyword))})"
        for added in (one for names, own in _KEYWORDS.items() if re.fullmatch(names, name) for one in own):
            if added.partition("=")[0] not in [given.arg for given in node.keywords]:
                yield 0, f"{text[:-1].rstrip(', ')}{', ' * bool(arguments)}{added})"
        if name == "argsort":
            yield 0, f"{text}[::-1]"
        if name in ("dot", "matmul") and len(arguments) == 2:
            yield 1, f"{callee}({arguments[1]}, {arguments[0]})"

    def of_a_constant(self, value: Any) -> Iterator[Change]:
        if isinstance(value, bool):
            yield 0, str(not value)
        elif isinstance(value, str):
            yield from ((0, repr(other)) for other in _alike(value))
        elif isinstance(value, int | float):
            yield from ((min(place, 1), str(other)) for place, other in enumerate(_NUMBERS.get(value, ())))
        if type(value) is int and value > 1:  # a size that was written out
            for name, (shape, kind) in self.variables.items():
                yield from [(2, name)] * (not shape and kind == "i")
                yield from [(2, f"{name}.shape[-1]")] * bool(shape)

    def of_an_index(self, node: ast.Subscript) -> Iterator[Change]:
        array, index = self.atom(node.value), node.slice
        if isinstance(index, ast.Tuple) and len(index.elts) == 2:
            yield 0, f"{array}[{self.text(index.elts[1])}, {self.text(index.elts[0])}]"
        elif len(self.shape(node.value) or ()) == 2:
            yield 1, f"{array}[:, {self.text(index)}]"
        if isinstance(index, ast.Slice):
            yield 1, array

    def shape(self, node: ast.AST) -> list[int] | None:
        """Of a variable, or of one of its rows."""
        if isinstance(node, ast.Subscript) and self.shape(node.slice) == []:
            return (self.shape(node.value) or [0])[1:] if self.shape(node.value) else None
        return self.variables.get(variable(node), (None, ""))[0]

    def of_a_variable(self, node: ast.expr) -> Iterator[Change]:
        text, shape = self.text(node), self.shape(node)
        kind = self.variables.get(variable(node), (None, "f"))[1]
        for name, (its_shape, its_kind) in reversed(self.variables.items()):
            if its_shape == shape and (its_kind == kind or shape):
                yield 1 if shape else 2, name
        if len(shape or ()) == 2:
            yield from ((0, f"{text}.T"), (2, f"({text} - {text}.mean(axis=0))"), (2, f"{text}[:, ::-1]"))
        if shape:
            yield 2, f"{text}[::-1]"

    def of_an_expression(self, node: ast.AST) -> Iterator[Change]:
        match node:
            case ast.BinOp():
                yield from self.of_arithmetic(node)
            case ast.Compare(left=left, ops=[operator]) | ast.BoolOp(values=[left, *_], op=operator):
                yield from self.operators(node, left, operator)
            case ast.UnaryOp(operand=operand) | ast.Attribute(value=operand, attr="T"):
                yield 0, self.atom(operand)
            case ast.Call():
                yield from self.of_a_call(node)
            case ast.Constant():
                yield from self.of_a_constant(node.value)
            case ast.Subscript():
                yield from self.of_an_index(node)
        if isinstance(node, ast.expr) and self.shape(node) is not None:
            yield from self.of_a_variable(node)
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub):
            yield from ((1, f"abs({self.text(node)})"), (2, f"({self.text(node)}) ** 2"))
        if isinstance(node, ast.Call) and re.search(r"(sum|norm|det|dot|mean|var)$", self.text(node.func)):
            yield from ((1, f"{self.text(node)} ** {power}") for power in (0.5, 2))

    def of_a_result(self, node: ast.expr) -> Iterator[Change]:
        """Of all that a statement assigns or returns."""
        if self.shape(node) or isinstance(node, ast.Subscript):
            yield from ((1, f"{self.text(node)}.copy()"), (2, f"{self.text(node)}.astype(float)"))
        if isinstance(node, ast.BinOp | ast.Call | ast.Subscript):
            yield from self.with_a_term(node)
            yield from ((2, form.format(self.atom(node))) for form in ("{} ** 0.5", "{} ** 2", "-{}", "{}.T"))

    def with_a_term(self, node: ast.expr) -> Iterator[Change]:
        """One that was left out, such as a weight, a count or a mean."""
        for name, (shape, _) in self.variables.items():
            counts = [f"{name}.shape[{axis}]" for axis in range(len(shape))]
            for term in (name, *counts[:2]):
                yield from ((3, f"{self.atom(node)} {sign} {term}") for sign in "*/")
            yield from ((3, f"{self.text(node)} {sign} {name}") for sign in "-+")

    def of_a_statement(self, node: ast.stmt) -> Iterator[Change]:
        if isinstance(node, ast.AugAssign):
            yield from self.operators(node, node.target, node.op)
            yield 1, f"{self.text(node.target)} = {self.text(node.value)}"
        if isinstance(node, ast.Assign) and self.shape(node.targets[0]) is not None:
            yield 1, f"{self.text(node.targets[0])} += {self.text(node.value)}"
        if isinstance(node, ast.Assign | ast.AugAssign | ast.Break | ast.Continue):
            yield 2, "pass"

    def respelt(self) -> Iterator[Edit]:
        """A name that is set and never read may have been meant for one that is spelt almost alike."""
        names = (node for node in ast.walk(self.site.routine.node) if isinstance(node, ast.Name))
        read = {node.id for node in names if isinstance(node.ctx, ast.Load)}
        for node in (node for target in self.site.targets for node in ast.walk(target)):
            if isinstance(node, ast.Name) and node.id not in read:
                yield from self.edits(node, ((0, name) for name in get_close_matches(node.id, read)))

    def moved_out(self, node: ast.stmt) -> Iterator[Edit]:
        """The last statement of a block, to after that block."""
        for outer in ast.walk(self.site.routine.node) if not hasattr(node, "body") else ():
            if isinstance(outer, ast.For | ast.While) and outer.body[-1] is node and len(outer.body) > 1:
                line = self.lines[node.lineno - 1]
                yield Edit(1, self.site, node.lineno, line[: outer.col_offset] + line.lstrip())


def edits_of(site: Site, variables: Variables) -> list[Edit]:
    """`variables` are those that held numbers when the statement ran."""
    editor, node, own = _Editor(site, variables), site.node, site.expression
    found = [*editor.edits(node, editor.of_a_statement(node)), *editor.respelt(), *editor.moved_out(node)]
    # What a call that stands alone does, such as to print or to write a file, is no arithmetic.
    if own and (site.writes or not isinstance(node, ast.Expr)):
        indexes = [target for target in site.targets if isinstance(target, ast.Subscript)]
        for part in (part for top in (own, *indexes) for part in _parts(top)):
            found += editor.edits(part, editor.of_an_expression(part))
        found += editor.edits(own, editor.of_a_result(own)) if hasattr(node, "value") else ()
    return list({edit[2:]: edit for edit in sorted(found, key=lambda edit: -edit.rank)}.values())


def _parts(node: ast.AST) -> Iterator[ast.AST]:
    """Its expressions, except those in an f-string, whose columns Python does not keep."""
    if isinstance(node, ast.expr):
        yield node
    for child in ast.iter_child_nodes(node) if not isinstance(node, ast.JoinedStr) else ():
        yield from _parts(child)
