"""Content hashes of values, files and our own code."""

import ast
import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

_ROOT = Path(__file__).parent.parent


def digest(*values: Any) -> str:
    """Hash JSON values and arrays by content, the same in every process."""

    def describe(value: Any) -> Any:
        array = np.ascontiguousarray(value)
        if array.dtype.kind in "UO":
            return array.tolist()
        return [array.dtype.str, array.shape, hashlib.sha256(array.reshape(-1).view(np.uint8).data).hexdigest()]

    return hashlib.sha256(json.dumps(values, default=describe, sort_keys=True).encode()).hexdigest()[:32]


def file_digest(path: Path, algorithm: str = "sha256") -> str:
    """Hash a file's bytes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


@cache
def _parse(module: str) -> tuple[str, frozenset[str]]:
    """A module's code without comments and docstrings, and the modules of ours that it imports."""
    tree = ast.parse(_source(module).read_bytes())
    imported = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            node.body = node.body[1:]
        elif isinstance(node, ast.ImportFrom) and (node.module or "").startswith("vimenc_core"):
            imported |= {str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)}
    return repr(_outline(tree)), frozenset(name for name in imported if _source(name).is_file())


def _outline(node: Any) -> Any:
    """A syntax tree in a form that every Python gives alike, which `ast.dump` and `ast.unparse` do not."""
    if isinstance(node, ast.JoinedStr):
        return ["f", *(_outline(part) for part in node.values if getattr(part, "value", None) != "")]
    if isinstance(node, ast.AST):
        return [type(node).__name__, {name: _outline(v) for name, v in ast.iter_fields(node) if v not in (None, [])}]
    return [_outline(item) for item in node] if isinstance(node, list) else node


def _source(module: str) -> Path:
    return _ROOT.joinpath(*module.split(".")).with_suffix(".py")


@cache
def code_digest(*modules: str) -> str:
    """Hash modules with all the helpers that they import, without importing any of them."""
    code: dict[str, str] = {}
    waiting = set(modules)
    while waiting:
        module = waiting.pop()
        code[module], imported = _parse(module)
        waiting |= imported - code.keys()
    return digest(code)
