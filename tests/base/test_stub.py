"""The stub against the signatures that pybind11 writes into the module's docstrings."""

import ast
import inspect
import re
from pathlib import Path

from sightkit import _native

STUB = ast.parse(Path(_native.__file__).with_name("_sightkit_core.pyi").read_text())
CLASSES = {node.name: node for node in STUB.body if isinstance(node, ast.ClassDef)}


def declared(scope):
    """Each name, with the argument counts of its overloads. None stands for any count."""
    names = {}
    for base in getattr(scope, "bases", []):
        names |= declared(CLASSES[base.id]) if getattr(base, "id", None) in CLASSES else {}
    for node in scope.body:
        if isinstance(node, ast.AnnAssign):
            names[node.target.id] = set()
        elif isinstance(node, ast.ClassDef):
            names[node.name] = set()
        elif isinstance(node, ast.FunctionDef):
            counts = names.setdefault(node.name, set())
            if "property" not in map(ast.unparse, node.decorator_list):
                named = node.args.posonlyargs + node.args.args + node.args.kwonlyargs
                counts.add(None if node.args.kwarg else len(named))
    return names


def argument_counts(value):
    if not inspect.isroutine(value):
        return set()
    signatures = re.findall(r"^(?:\d+\. )?\w+\((.*)\) -> ", value.__doc__, re.MULTILINE)
    return {len(re.findall(r"\w+: ", arguments)) for arguments in signatures}


def public(names):
    return {name for name in names if not name.startswith("_")}


def test_the_stub_has_the_names_of_the_module():
    assert public(declared(STUB)) == public(dir(_native.core))
    for name in public(CLASSES):
        real = getattr(_native.core, name)
        if not hasattr(real, "__members__"):  # Most enumerations are only looked up by name.
            assert public(declared(CLASSES[name])) == public(dir(real)), name


def test_the_stub_has_the_arguments_of_the_module():
    scopes = [(STUB, _native.core)]
    scopes += [(CLASSES[name], getattr(_native.core, name)) for name in public(CLASSES)]
    for scope, real in scopes:
        for name, counts in declared(scope).items():
            if (name == "__init__" or not name.startswith("_")) and None not in counts:
                assert counts == argument_counts(getattr(real, name)), (real, name)
