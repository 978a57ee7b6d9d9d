"""Finds in the source every `kind` that an error can have."""

import ast

from gr_pipeline.pdfs.audit import EXPLANATIONS
from tests.support.real_data import CHECKOUT

# Beside the subclasses of Failure, what takes a kind, and as which argument.
_TAKERS = {"problem": 1, "error": 1, "alarm": 0, "_rescue": 0, "_skip": 2, "Fault": 0, "Loss": 0, "Damage": 2}


def error_kinds():
    """Those that are spelt out. One that is built from a reply, such as `http_404`, is not found."""
    paths = (it for it in (CHECKOUT / "gr_pipeline").rglob("*.py") if "sandbox" not in it.parts)
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_bytes()))]
    constants = {
        ast.unparse(node.targets[0]): node.value.value
        for node in nodes
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant)
        if ast.unparse(node.targets[0]).isupper()
    }
    takers = _TAKERS | dict.fromkeys(_descendants("Failure", nodes), 0)
    found = set(EXPLANATIONS)
    for node in nodes:
        match node:
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name), args=args) if name in takers:
                for argument in args[takers[name] :][:1]:
                    found.update(_values(argument, constants))
            case ast.Call(func=ast.Attribute(ast.Name("found"), "append"), args=[ast.Tuple([kind, _])]):
                found.update(_values(kind, constants))  # a row's checks
            case ast.Assign(targets=[ast.Name("kind")], value=ast.Constant(kind)):
                found.add(kind)
    return found - {"", "error"}  # the base classes'


def _descendants(name, nodes):
    yield name
    for node in nodes:
        if isinstance(node, ast.ClassDef) and name in map(ast.unparse, node.bases):
            yield from _descendants(node.name, nodes)


def _values(node, constants):
    match node:
        case ast.Constant(str(text)):
            yield text
        case ast.Name(name) if name in constants:
            yield constants[name]
        case ast.IfExp(_, first, second) | ast.BoolOp(_, [first, second]):
            yield from _values(first, constants)
            yield from _values(second, constants)
