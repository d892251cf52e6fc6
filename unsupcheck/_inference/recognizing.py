"""Whether a subject is written to the contract or needs a wrapper, judged from its text."""

import ast

from unsupcheck._transport.worker.definitions import bound_by, called_in
from unsupcheck.properties.catalogue import FUNCTIONS

_DEFINING = {"globals", "setattr", "exec"}  # with these, only running the file shows what it defines


def _is_no_dict(value: ast.expr | None, function: ast.FunctionDef) -> bool:
    if isinstance(value, ast.Name):
        assigned = [n for n in ast.walk(function) if isinstance(n, ast.Assign) and value.id in bound_by(n)]
        return any(not isinstance(n.value, ast.Name) and _is_no_dict(n.value, function) for n in assigned)
    if isinstance(value, ast.Call):
        return ast.unparse(value.func).startswith(("np.", "numpy.")) or called_in(value)[0] in (
            "dot",
            "argmin",
        )
    arithmetic = isinstance(value, ast.BinOp) and not isinstance(value.op, ast.BitOr)
    return arithmetic or isinstance(value, ast.Tuple) or getattr(value, "attr", "") == "T"


def _is_of_the_contract(node: ast.FunctionDef) -> bool:
    function = FUNCTIONS[node.name.partition("__")[0]]
    positional = [argument.arg for argument in (*node.args.posonlyargs, *node.args.args)]
    names = {*positional, *(argument.arg for argument in node.args.kwonlyargs)}
    required = set(positional[: len(positional) - len(node.args.defaults)])
    returned = [part for part in ast.walk(node) if isinstance(part, ast.Return)]
    last = max(returned, key=lambda part: part.lineno).value if returned else None
    if (
        isinstance(last, ast.Dict)
        and {getattr(key, "value", None) for key in last.keys} <= function.outputs.keys()
    ):
        return "X" in names  # a slip in its other arguments gets the message for a subject
    fitting = names >= function.arguments.keys() and required <= function.form.inputs.keys()
    return bool(node.decorator_list) or (fitting and (function.bare or not _is_no_dict(last, node)))


def _builds_a_model(node: ast.Assign, nodes: list[ast.stmt]) -> bool:
    """As in a script's `kmeans = KMeans(3)`, where a subject would have `kmeans = partial(...)`."""
    callable_object = any(getattr(part, "name", "") == "__call__" for one in nodes for part in ast.walk(one))
    return not callable_object and any(
        name[:1].isupper() or name.startswith("fit") for name in called_in(node)
    )


def may_be_a_subject(nodes: list[ast.stmt]) -> bool:
    for node in nodes:
        names = {name.partition("__")[0] for name in bound_by(node)}
        if isinstance(node, ast.FunctionDef):
            found = names <= FUNCTIONS.keys() and _is_of_the_contract(node)
        elif isinstance(node, ast.If | ast.Try):
            guarded = "__name__" in ast.unparse(getattr(node, "test", ast.Pass()))
            found = not guarded and may_be_a_subject(node.body)
        elif "__all__" in bound_by(node):
            found = any(getattr(part, "value", None) in (*FUNCTIONS,) for part in ast.walk(node))
        elif isinstance(node, ast.Assign) and names & FUNCTIONS.keys():
            found = not _builds_a_model(node, nodes)
        else:
            found = not isinstance(node, ast.ClassDef) and bool(_DEFINING.intersection(called_in(node)))
        if found:
            return True
    return False
