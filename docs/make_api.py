"""`python -m docs.make_api` writes docs/api.md from the signatures and NumPy-style docstrings."""

import dataclasses
import inspect
import re
from itertools import chain
from pathlib import Path

import sightkit

PAGE = Path(__file__).with_name("api.md")

_OPENING = """\
# API reference

<!-- Written by `python -m docs.make_api`. Change the docstrings, not this page. -->

`help()` gives the same, with types. Estimators also have scikit-learn's `get_params` and
`set_params`, and `score`, `fit_transform` or `fit_predict` by their kind. `random_state` is a seed,
a generator or None, and `verbose` shows progress on a terminal.
"""
_SAID_ONCE = {"random_state", "verbose"}
_PLAIN_TYPES = {"", "int", "float", "bool", "str"}
# Each holds the public names that these packages define.
_CHAPTERS = {
    "Tasks": ("tasks",),
    "Features and encoders": ("features", "encoders"),
    "Matrices and parts": ("arrays",),
    "Files and settings": ("io", "config"),
}
_EXCEPTIONS = {"Detections": "tasks"}


def chapters():
    """For each title, its public names and what they stand for."""
    public = {name: getattr(sightkit, name) for name in sorted(sightkit.__all__, key=str.lower)}
    modules = {name: public.pop(name) for name in [*public] if inspect.ismodule(public[name])}
    titles = {package: title for title, packages in _CHAPTERS.items() for package in packages}
    found = {title: {} for title in _CHAPTERS}
    for name, value in public.items():
        found[titles[_EXCEPTIONS.get(name, value.__module__.split(".")[1])]][name] = value
    for prefix, module in modules.items():
        names = sorted(module.__all__, key=str.lower)
        found[prefix.title()] = {f"{prefix}.{name}": getattr(module, name) for name in names}
    return found


def methods(value):
    """The public ones that sightkit wrote, if `value` is a class."""
    members = inspect.getmembers(value, inspect.isfunction) if inspect.isclass(value) else []
    return {
        name: method
        for name, method in members
        if not name.startswith("_") and method.__module__.startswith("sightkit")
    }


def page():
    found, lines, described = chapters(), [_OPENING], {}
    lines += ["| Kind | Names |", "|---|---|"]
    for title, entries in found.items():
        lines.append(f"| {title} | {', '.join(map(_link, entries))} |")
    for title, entries in found.items():
        lines += ["", f"## {title}"]
        for name, value in entries.items():
            lines += ["", f"### {name}", "", _entry(name, value, described)]
    return "\n".join([*lines, ""])


def _entry(name, value, described):
    """A method that an earlier class has too is only named. `described` holds those."""
    prose, sections = _parse(value)
    shared, own = {}, sections.setdefault("Methods", [])
    for method_name, method in methods(value).items():
        if (owner := described.setdefault(method, name)) != name:
            shared.setdefault(owner, []).append(f"`{method_name}`")
            continue
        text, details = _parse(method)
        head = f"`{method_name}{_signature(method)}`: {' '.join(text.split())}"
        own.append("\n  - ".join([head, *chain(*details.values())]))
    own += [f"{', '.join(names)}: As in {_link(owner)}." for owner, names in shared.items()]

    is_result = dataclasses.is_dataclass(value) or hasattr(value, "_fields")
    blocks = [prose] if is_result else [f"`{name}{_signature(value)}`", prose]
    for title, items in sections.items():
        if items:
            blocks += [] if title == "Parameters" else [f"{title}:"]
            blocks.append("\n".join(f"- {item}" for item in items))
    return "\n\n".join(blocks)


def _signature(function):
    parameters = inspect.signature(function).parameters.values()
    bare = [one.replace(annotation=one.empty) for one in parameters if one.name != "self"]
    return str(inspect.Signature(bare)).replace("'", '"')


def _parse(value):
    """The docstring's prose, and the items of each section."""
    text = re.sub(r"docs/(\w+\.md)", r"[\1](\1)", inspect.cleandoc(value.__doc__ or ""))
    prose, *parts = re.split(r"\n\n(\w+)\n-+\n", text)
    return prose, {
        title: [item for entry in re.split(r"\n(?=\S)", body) if (item := _item(entry))]
        for title, body in zip(parts[::2], parts[1::2], strict=True)
    }


def _item(entry):
    """Empty if it says no more than the signature."""
    head, _, text = entry.partition("\n")
    names, _, kind = head.partition(" : ")
    kind = "" if kind in _PLAIN_TYPES else f" ({kind})"
    if names in _SAID_ONCE or not (kind or text or names.endswith("_")):
        return ""
    return f"`{names}`{kind}" + (f": {' '.join(text.split())}" if text.strip() else "")


def _link(name):
    return f"[{name.rpartition('.')[2]}](#{name.replace('.', '').lower()})"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
