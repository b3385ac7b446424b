"""Cuts a source file down to what one kernel needs.

Importing the whole file would run its host code, and Warp would compile every other kernel too.
"""

from __future__ import annotations

import ast
import copy
import functools
import sys
from collections.abc import Callable, Iterator, Mapping

from adjudge.warp.library import PREAMBLE, SETTINGS
from adjudge.warp.origin import Origin

Block = list[ast.stmt]

# A function of one of these names overloads an operator, and is used without being named.
_OPERATORS = {"add", "sub", "mul", "div", "floordiv", "mod", "pow", "neg", "pos"}
_COMPOUND = (ast.If, ast.Try, ast.With, ast.For, ast.While)
# A kernel that adjudge can follow takes nothing from a star import of any other module.
_KNOWN_MODULES = {"warp", "math", "numpy", "typing", "enum"}
# The parser of adjudge takes trees 600 deep, and ast.unparse needs a few frames for each level.
_DEEPEST_RECURSION = 10_000


def _blocks(node: ast.stmt) -> Iterator[Block]:
    for field in ("body", "orelse", "finalbody"):
        yield getattr(node, field, [])
    for handler in getattr(node, "handlers", []):
        yield handler.body


def _rewritten(block: Block, change: Callable[[ast.stmt], Block]) -> Block:
    """With what `change` makes of each simple statement. An emptied compound one is dropped."""
    kept: Block = []
    for node in block:
        if not isinstance(node, _COMPOUND):
            kept += change(node)
            continue
        whole = copy.copy(node)
        holders: list[ast.AST] = [whole]
        if isinstance(whole, ast.Try):
            whole.handlers = [copy.copy(handler) for handler in whole.handlers]
            holders += whole.handlers
        found = False
        for holder in holders:
            for field in ("body", "orelse", "finalbody"):
                if getattr(holder, field, None):
                    parts = _rewritten(getattr(holder, field), change)
                    found = found or bool(parts)
                    setattr(holder, field, parts or [ast.Pass()])
        if found:
            kept.append(whole)
    return kept


def _last_name(node: ast.expr) -> str:
    """ "kernel" for `wp.kernel` and for `kernel(...)`."""
    if isinstance(node, ast.Call):
        return _last_name(node.func)
    return str(getattr(node, "attr", getattr(node, "id", "")))


def _is_marked(node: ast.AST, *marks: str) -> bool:
    return isinstance(node, ast.FunctionDef) and any(
        _last_name(decorator) in marks for decorator in node.decorator_list
    )


def _paths(block: Block, around: tuple[ast.stmt, ...] = ()) -> Iterator[Block]:
    """Each function, after the statements around it."""
    for node in block:
        if isinstance(node, ast.FunctionDef):
            yield [*around, node]
        for inner in _blocks(node):
            yield from _paths(inner, (*around, node))


def _find(block: Block, kernel: str, line: int) -> Block:
    def rank(path: Block) -> tuple[bool, bool, bool, bool, int]:
        names = [n.name for n in path if isinstance(n, ast.FunctionDef)]
        last = path[-1]
        exact = ".".join(names[-2:]) == kernel
        decorated = bool(getattr(last, "decorator_list", None)) and not _is_marked(
            last, "overload", "func"
        )
        return (
            last.lineno == line,
            decorated,
            exact,
            _is_marked(last, "kernel"),
            last.lineno,
        )

    name = kernel.split(".")[-1]
    return max(
        (p for p in _paths(block) if getattr(p[-1], "name", "") == name), key=rank
    )


@functools.lru_cache(maxsize=1 << 16)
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
    """The names that it takes from the scopes around it, and as ".name" the attributes."""
    if isinstance(node, ast.Attribute):
        return _loaded(node.value) | {f".{node.attr}"}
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
        return not node.level and str(node.module).split(".")[0] in _KNOWN_MODULES
    if isinstance(node, ast.Expr):
        return _last_name(node.value) == "set_module_options"
    if isinstance(node, ast.Assign) and isinstance(
        target := node.targets[0], ast.Attribute
    ):
        if _last_name(target.value) == "config" and target.attr in SETTINGS:
            return True
        if _stored(node) <= {"wp", "warp"}:
            return False  # Warp's other settings are the adapter's to choose.
    if isinstance(node, ast.FunctionDef):
        if _is_marked(node, "func_grad", "func_replay"):
            marks = set().union(*map(_loaded, node.decorator_list))
            return {mark for mark in marks if mark[0] != "."} <= wanted
        if _is_marked(node, "func") and node.name in _OPERATORS:
            return True
    return bool(_stored(node) & wanted)


def _trimmed(node: ast.stmt, wanted: set[str]) -> ast.stmt:
    """Without the parts that nothing uses, which may need what is not there."""
    part = copy.copy(node)
    if isinstance(part, (ast.Import, ast.ImportFrom)):
        part.names = [n for n in part.names if _stored(n) & wanted] or part.names
    elif isinstance(part, ast.FunctionDef) and _is_marked(part, "kernel"):
        # What wraps the kernel, as staticmethod does, is for host code.
        marks = [_last_name(decorator) for decorator in part.decorator_list]
        part.decorator_list = part.decorator_list[marks.index("kernel") :]
    elif isinstance(part, ast.ClassDef):
        part.body = [
            member
            for member in part.body
            if not isinstance(member, ast.FunctionDef)
            or {member.name, f".{member.name}"} & wanted
        ] or [ast.Pass()]
    return part


def _kept(block: Block, wanted: set[str]) -> Block:
    return _rewritten(
        block, lambda n: [_trimmed(n, wanted)] if _matters(n, wanted) else []
    )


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


def _only_new(block: Block, known: set[str]) -> Block:
    """What a script defines, and the module as it is imported does not."""
    return _rewritten(
        block, lambda n: [n] if _is_marked(n, "kernel") or _stored(n) - known else []
    )


def _without_main_guard(block: Block) -> Block:
    flat: Block = []
    for node in block:
        test = getattr(node, "test", None)
        if (
            not isinstance(node, ast.If)
            or not isinstance(test, ast.Compare)
            or _last_name(test.left) != "__name__"
        ):
            flat.append(node)
            continue
        negated = isinstance(test.ops[0], ast.NotEq)
        flat += node.body if negated else node.orelse
        known = set().union(*map(_stored, flat))
        flat += _only_new(node.orelse if negated else node.body, known)
    return flat


def _without_binding(node: ast.stmt, binds: Mapping[str, str]) -> Block:
    bound = [name for name in binds if name in _stored(node)]
    if not bound:
        return [node]
    if others := _stored(node) - set(bound):
        return [_trimmed(node, others), *(_assignment(n, binds[n]) for n in bound)]
    return []


@functools.lru_cache(maxsize=8)
def _module(source: str, binds: tuple[tuple[str, str], ...]) -> Block:
    """A bound name gets its value where it first stood, and keeps it."""
    values = dict(binds)
    waiting = dict(binds)
    block: Block = []
    for node in _without_main_guard(ast.parse(source.removeprefix("\ufeff")).body):
        first = [name for name in waiting if name in _stored(node)]
        block += [_assignment(name, waiting.pop(name).strip()) for name in first]
        block += _rewritten([node], lambda each: _without_binding(each, values))
    return block


def isolate(
    source: str, file: str, kernel: str, line: int, binds: Mapping[str, str]
) -> tuple[str, Origin]:
    """A module that holds `kernel`, which may be "factory.name", under its own name.

    Of several definitions it takes the one on `line`, or else the last.
    """
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _DEEPEST_RECURSION))
    try:
        whole = _module(source, tuple(binds.items()))
        needed = _defining(whole, _find(whole, kernel, line), binds)
        head = [n for n in needed if getattr(n, "module", "") == "__future__"]
        rest = [
            n for n in needed if n not in head and f"{ast.unparse(n)}\n" != PREAMBLE
        ]
        head += ast.parse(PREAMBLE).body
        texts = [
            *map(ast.unparse, head),
            *(f"\n\n{ast.unparse(node)}" for node in rest),
        ]
        text = "\n".join([*texts, ""])
        return text, Origin.of(file, text, head + rest)
    finally:
        sys.setrecursionlimit(limit)
