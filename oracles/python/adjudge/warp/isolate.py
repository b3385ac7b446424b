"""Cuts a source file down to what one kernel needs.

Importing the whole file would run its host code, and Warp would compile every other kernel too.
"""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterator, Mapping

Block = list[ast.stmt]

# A function of one of these names overloads an operator, and is used without being named.
_OPERATORS = {"add", "sub", "mul", "div", "floordiv", "mod", "pow", "neg", "pos"}
_COMPOUND = (ast.If, ast.Try, ast.With, ast.For, ast.While)


def _blocks(node: ast.stmt) -> Iterator[Block]:
    for field in ("body", "orelse", "finalbody"):
        yield getattr(node, field, [])
    for handler in getattr(node, "handlers", []):
        yield handler.body


def _is_marked(node: ast.AST, *marks: str) -> bool:
    return isinstance(node, ast.FunctionDef) and any(
        ast.unparse(decorator).split("(")[0].split(".")[-1] in marks
        for decorator in node.decorator_list
    )


def _paths(block: Block, around: tuple[ast.stmt, ...] = ()) -> Iterator[Block]:
    """Each function, after the statements around it."""
    for node in block:
        if isinstance(node, ast.FunctionDef):
            yield [*around, node]
        for inner in _blocks(node):
            yield from _paths(inner, (*around, node))


def _find(module: ast.Module, kernel: str) -> Block:
    def rank(path: Block) -> tuple[bool, bool, int]:
        names = [n.name for n in path if isinstance(n, ast.FunctionDef)]
        exact = ".".join(names[-2:]) == kernel
        return _is_marked(path[-1], "kernel"), exact, path[-1].lineno

    name = kernel.split(".")[-1]
    return max(
        (p for p in _paths(module.body) if getattr(p[-1], "name", "") == name), key=rank
    )


def _stored(node: ast.AST) -> set[str]:
    """The names that a statement binds or changes in its own scope."""
    if isinstance(node, (ast.FunctionDef, ast.ClassDef)):
        return {node.name}
    if isinstance(node, ast.alias):
        return {node.asname or node.name.split(".")[0]}
    if isinstance(getattr(node, "ctx", None), ast.Store):
        while isinstance(node, (ast.Attribute, ast.Subscript)):
            node = node.value
        if isinstance(node, ast.Name):
            return {node.id}
    return set().union(*map(_stored, ast.iter_child_nodes(node)))


def _loaded(node: ast.AST) -> set[str]:
    """The names that it takes from the scopes around it."""
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Load) else set()
    if isinstance(node, ast.FunctionDef):
        own = {a.arg for a in ast.walk(node.args) if isinstance(a, ast.arg)}
        own |= {
            name.id
            for name in ast.walk(node)
            if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store)
        }
        heading = [node.args, *node.decorator_list, *filter(None, [node.returns])]
        inner = set().union(*map(_loaded, node.body)) - own
        return inner.union(*map(_loaded, heading))
    names = set().union(*map(_loaded, ast.iter_child_nodes(node)))
    quoted = getattr(node, "annotation", None)
    if isinstance(quoted, ast.Constant) and isinstance(quoted.value, str):
        names |= _loaded(ast.parse(quoted.value.strip(), mode="eval"))
    return names


def _matters(node: ast.stmt, wanted: set[str]) -> bool:
    if isinstance(node, ast.ImportFrom) and node.module == "__future__":
        return True
    if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
        return True
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        return ast.unparse(node.value.func).endswith("set_module_options")
    if isinstance(node, ast.Assign) and _stored(node) <= {"wp", "warp"}:
        return False  # Warp's settings would outlast this kernel.
    if isinstance(node, ast.FunctionDef):
        if _is_marked(node, "func_grad", "func_replay"):
            marks = set().union(*map(_loaded, node.decorator_list))
            return marks <= wanted
        if _is_marked(node, "func") and node.name in _OPERATORS:
            return True
    return bool(_stored(node) & wanted)


def _kept(block: Block, wanted: set[str]) -> Block:
    kept: Block = []
    for node in block:
        if isinstance(node, _COMPOUND):
            if "__name__" in _loaded(getattr(node, "test", ast.Pass())):
                continue
            whole = copy.deepcopy(node)
            found = False
            for inner in _blocks(whole):
                parts = _kept(inner, wanted)
                found = found or bool(parts)
                inner[:] = parts or ([ast.Pass()] if inner else [])
            kept += [whole] if found else []
        elif _matters(node, wanted):
            kept.append(node)
    return kept


def _needed(block: Block, name: str) -> Block:
    wanted = {name}
    while True:
        kept = _kept(block, wanted)
        more = wanted.union(*map(_loaded, kept))
        if more == wanted:
            return kept
        wanted = more


def _assignment(name: str, value: str) -> ast.stmt:
    return ast.parse(f"{name} = ({value})").body[0]


def _arguments(factory: ast.FunctionDef, binds: Mapping[str, str]) -> dict[str, str]:
    given = factory.args
    names = [a.arg for a in given.posonlyargs + given.args]
    defaults: dict[str, ast.expr | None] = dict.fromkeys(names)
    defaults.update(zip(names[::-1], given.defaults[::-1], strict=False))
    defaults.update(
        zip([a.arg for a in given.kwonlyargs], given.kw_defaults, strict=True)
    )
    return {
        name: binds.get(name, "None" if default is None else ast.unparse(default))
        for name, default in defaults.items()
    }


def _defining(block: Block, path: Block, binds: Mapping[str, str]) -> Block:
    """The statements of one scope that leave the kernel there, under its own name."""
    head, kernel = path[0], path[-1]
    assert isinstance(kernel, ast.FunctionDef)
    at = block.index(head)
    # Only a function may be defined after what uses it.
    later = [n for n in block[at + 1 :] if kernel.name not in _stored(n)]
    if head is kernel:
        return _needed([*block[:at], head, *later], kernel.name)
    inner = next(b for b in _blocks(head) if path[1] in b)
    if not isinstance(head, ast.FunctionDef):
        return _defining([*block[:at], *inner, *later], path[1:], binds)

    body = _defining(inner, path[1:], binds)
    used = set().union(*map(_loaded, body))
    values = {n: v for n, v in _arguments(head, binds).items() if n in used}
    factory = ast.parse(
        f"def {head.name}({', '.join(values)}): return {kernel.name}"
    ).body[0]
    assert isinstance(factory, ast.FunctionDef)
    factory.body[:0] = body
    call = _assignment(kernel.name, f"{head.name}({', '.join(values.values())})")
    return _needed([*block[:at], *later, factory, call], kernel.name)


def isolate(source: str, kernel: str, binds: Mapping[str, str]) -> str:
    """A module that holds `kernel`, which may be "factory.name", under its own name."""
    module = ast.parse(source.removeprefix("\ufeff"))
    for at, node in enumerate(module.body):
        setting, _, value = ast.unparse(node).partition(" = ")
        if setting == "wp.config.enable_backward":
            option = f"wp.set_module_options({{'enable_backward': {value}}})"
            module.body[at] = ast.parse(option).body[0]
        elif isinstance(node, (ast.Assign, ast.AnnAssign)) and len(_stored(node)) == 1:
            (name,) = _stored(node)
            if name in binds:
                node.value = ast.parse(binds[name].strip(), mode="eval").body
    texts = [
        ast.unparse(node)
        for node in _defining(module.body, _find(module, kernel), binds)
    ]
    futures = [text for text in texts if text.startswith("from __future__")]
    rest = [text for text in texts if text not in (*futures, "import warp as wp")]
    return "\n".join(
        [*futures, "import warp as wp", *(f"\n\n{text}" for text in rest), ""]
    )
