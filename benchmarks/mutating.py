"""Every small mechanical change to a module: operators, constants, axes, comparisons, dropped statements."""

import ast
from copy import deepcopy
from typing import NamedTuple

_SWAPS = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.FloorDiv: ast.Mult,
    ast.Pow: ast.Mult,
    ast.BitAnd: ast.BitOr,
}
_COMPARISONS = {
    ast.Lt: (ast.LtE, ast.Gt),
    ast.LtE: (ast.Lt, ast.Gt),
    ast.Gt: (ast.GtE, ast.Lt),
    ast.GtE: (ast.Gt, ast.Lt),
    ast.Eq: (ast.NotEq,),
    ast.NotEq: (ast.Eq,),
    ast.Is: (ast.IsNot,),
}
_PAIRS = (("min", "max"), ("argmin", "argmax"), ("minimum", "maximum"), ("sum", "mean"), ("all", "any"))
_NAMES = {a: b for pair in _PAIRS for a, b in (pair, pair[::-1])} | {
    "sqrt": "abs",
    "exp": "abs",
    "log": "abs",
}


class Mutant(NamedTuple):
    name: str
    source: str


def _changes(node):
    """Nodes to put in this one's place."""
    match node:
        case ast.BinOp(left, op, right) if type(op) in _SWAPS:
            yield from (ast.BinOp(left, _SWAPS[type(op)](), right), left)
        case ast.Compare(left, [op], rest):
            yield from (ast.Compare(left, [other()], rest) for other in _COMPARISONS.get(type(op), ()))
        case ast.keyword("axis", ast.Constant(axis)):
            yield ast.keyword("axis", ast.Constant(axis - 1 if axis else 1))
        case ast.Constant(int() | float() as value) if not isinstance(value, bool):
            yield ast.Constant(value + 1)
        case ast.UnaryOp(ast.USub() | ast.Not(), operand):
            yield operand
        case ast.Attribute(value, "T" | "mT"):
            yield value
        case ast.Attribute(value, name) if name in _NAMES:
            yield ast.Attribute(value, _NAMES[name], ast.Load())
        case ast.Name(name) if name in ("min", "max"):
            yield ast.Name(_NAMES[name], ast.Load())
        case ast.Assign() | ast.AugAssign() | ast.Break() | ast.Expr(ast.Call()):
            yield ast.Pass()


def _in_bodies(tree):
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    return [(f.name, node) for f in functions for statement in f.body for node in ast.walk(statement)]


def mutants(name, source):
    tree = ast.parse(source)
    for index, (function, node) in enumerate(_in_bodies(tree)):
        for choice, change in enumerate(_changes(node)):
            copy = deepcopy(tree)
            target = _in_bodies(copy)[index][1]
            replacement = list(_changes(target))[choice]
            _Replace(target, replacement).visit(copy)
            label = f"{name}.{function}:{node.lineno}: {ast.unparse(node)} -> {ast.unparse(change)}"
            yield Mutant(label, ast.unparse(ast.fix_missing_locations(copy)))


class _Replace(ast.NodeTransformer):
    def __init__(self, target, replacement):
        self.target, self.replacement = target, replacement

    def visit(self, node):
        return self.replacement if node is self.target else self.generic_visit(node)


def _is_not_arithmetic(node):
    """Messages, verbose printing, tags, and tests of a string or of None."""
    match node:
        case ast.FunctionDef(name):
            return "verbose" in name or name == "__sklearn_tags__"
        case ast.If(test):
            return "verbose" in ast.unparse(test)
        case ast.Call(function):
            return ast.unparse(function) in ("print", "warnings.warn")
        case ast.BinOp(left, _, right) | ast.Compare(left, _, [right]):
            return any(isinstance(o, ast.Constant) and isinstance(o.value, str | None) for o in (left, right))
    return isinstance(node, ast.Raise | ast.JoinedStr)


def _arithmetic(node):
    """Each node from this one down, with each change to an operator, constant, axis, transpose or min/max."""
    if _is_not_arithmetic(node):
        return
    changes = list(_changes(node))
    match node:
        case ast.AugAssign(target, op, value) if type(op) in _SWAPS:
            yield node, ast.AugAssign(target, _SWAPS[type(op)](), value)
        case ast.keyword("axis", ast.Constant()):
            yield node, changes[0]
            return
        case ast.BinOp():
            yield from ((node, change) for change in changes[:1])
        case ast.Compare() | ast.Constant() | ast.Name() | ast.UnaryOp(ast.USub()):
            yield from ((node, change) for change in changes)
        case ast.Attribute(_, name) if name.endswith("T") or "min" in name or "max" in name:
            yield from ((node, change) for change in changes)
    for child in node.body if isinstance(node, ast.FunctionDef) else ast.iter_child_nodes(node):
        yield from _arithmetic(child)


def arithmetic_edits(file, source, within):
    """The changes to arithmetic alone, in the bodies of the named functions and classes."""
    tree, lines = ast.parse(source), source.encode().splitlines(keepends=True)
    tops = [top for top in tree.body if getattr(top, "name", None) in within]
    members = [node for top in tops for node in (top.body if isinstance(top, ast.ClassDef) else [top])]
    for old, new in (pair for f in members if isinstance(f, ast.FunctionDef) for pair in _arithmetic(f)):
        before = b"".join(lines[: old.lineno - 1]) + lines[old.lineno - 1][: old.col_offset]
        after = lines[old.end_lineno - 1][old.end_col_offset :] + b"".join(lines[old.end_lineno :])
        text = f"({ast.unparse(new)})" if isinstance(new, ast.expr) else ast.unparse(new)
        label = f"{file}:{old.lineno}:{old.col_offset}: {ast.unparse(old)} -> {ast.unparse(new)}"
        yield Mutant(label, before.decode() + text + after.decode())
