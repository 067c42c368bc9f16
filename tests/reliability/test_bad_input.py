"""Bad input gives an error: never a crash, a hang or a huge allocation."""

import inspect

import pytest

from sightkit._native import core
from tests.reliability.bindings import sound_calls
from tests.reliability.capped import faults_of, needs_linux


@needs_linux
@pytest.mark.parametrize(
    ("module", "share"), [("bindings", 1), ("models", 0.05), ("readers", 0.2), ("limits", 1)]
)
def test_bad_input_is_refused(module, share):
    assert faults_of(module, share) == []


def test_no_binding_is_left_out():
    names = set()
    for name, value in vars(core).items():
        if callable(value) and not hasattr(value, "__members__"):
            methods = vars(value) if inspect.isclass(value) else ()
            names |= {name, *(f"{name}.{method}" for method in methods if method[0] != "_")}
    assert names == set().union(*(call.names() for call in sound_calls()))
