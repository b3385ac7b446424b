"""Cuts a case's sources down to one module, with only what one kernel needs.

Importing them would run their host code, and Warp would compile every other kernel too.
"""

from __future__ import annotations

import ast
import copy
import functools
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from adjudge.warp.library import PREAMBLE
from adjudge.warp.linking import link
from adjudge.warp.names import Module
from adjudge.warp.origin import Origin
from adjudge.warp.pruning import (
    Block,
    assignment,
    blocks,
    bound,
    dotted_name,
    is_marked,
    is_setting,
    last_name,
    loaded,
    locals_of,
    needed,
    rewritten,
    stored,
    trimmed,
)

# The parser of adjudge takes trees 600 deep, and ast.unparse needs a few frames for each level.
_DEEPEST_RECURSION = 10_000

Settings = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Sources:
    """The params of a case that say which kernel it is. docs/programs.md has their meaning."""

    source: str
    name: str
    kernel: str
    line: int = 0
    module: str = ""
    bind: Settings = ()
    arguments: Settings = ()
    modules: Settings = ()
    files: Settings = ()
    constants: Settings = ()

    @staticmethod
    def of(params: Mapping[str, Any]) -> Sources:
        fields = {
            name: tuple(word.partition("=")[::2] for word in value)
            if isinstance(value, list)
            else value
            for name, value in params.items()
            if name in Sources.__dataclass_fields__
        }
        return Sources(**fields)  # type: ignore[arg-type]


def _made_name(node: ast.stmt) -> str:
    """Of the kernel that a statement makes by calling wp.kernel or wp.Kernel."""
    call = node.value if isinstance(node, (ast.Assign, ast.Return)) else None
    if not isinstance(call, ast.Call) or last_name(call) not in ("kernel", "Kernel"):
        return ""
    given = [*call.args, *(keyword.value for keyword in call.keywords), call]
    return dotted_name(node.targets[0] if isinstance(node, ast.Assign) else given[0])


def _paths(
    block: Block, name: str, around: tuple[ast.stmt, ...] = ()
) -> Iterator[Block]:
    """Each function or made kernel of this name, after the statements around it."""
    for node in block:
        if name == (
            node.name if isinstance(node, ast.FunctionDef) else _made_name(node)
        ):
            yield [*around, node]
        for inner in blocks(node):
            yield from _paths(inner, name, (*around, node))


def _find(block: Block, kernel: str, line: int) -> Block:
    name = kernel.split(".")[-1]

    def rank(path: Block) -> tuple[bool, bool, bool, bool, int]:
        last = path[-1]
        factories = [n.name for n in path[:-1] if isinstance(n, ast.FunctionDef)]
        is_made = not isinstance(last, ast.FunctionDef)
        is_decorated = bool(getattr(last, "decorator_list", None))
        return (
            is_decorated and last.lineno == line,
            is_made or (is_decorated and not is_marked(last, "overload", "func")),
            ".".join([*factories[-1:], name]) == kernel,
            is_made or is_marked(last, "kernel"),
            last.lineno,
        )

    return max(_paths(block, name), key=rank)


def _without_binding(node: ast.stmt, binds: Mapping[str, str]) -> Block:
    names = [name for name in binds if name in stored(node)]
    if not names:
        return [node]
    if others := stored(node) - set(names):
        return [trimmed(node, others), *(assignment(n, binds[n]) for n in names)]
    return []


def _with_binds(block: Block, binds: Mapping[str, str]) -> Block:
    """A bound name gets its value where it first stood, and keeps it."""
    waiting = dict(binds)
    changed: Block = []
    for node in block:
        first = [name for name in waiting if name in stored(node)]
        changed += [assignment(name, waiting.pop(name).strip()) for name in first]
        changed += rewritten([node], lambda each: _without_binding(each, binds))
    return changed


class _Parts(ast.NodeTransformer):
    """Makes a name of each given part of a factory's argument, such as `model.size`."""

    def __init__(self, paths: set[str]) -> None:
        self._paths = paths

    @staticmethod
    def name_of(path: str) -> str:
        return path.replace(".", "_") + "_" if "." in path else path

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if (path := dotted_name(node)) in self._paths:
            return ast.Name(self.name_of(path), ast.Load())
        return self.generic_visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        own = locals_of(node)
        return _Parts(
            {p for p in self._paths if p.split(".")[0] not in own}
        ).generic_visit(node)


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


def _kernel(node: ast.stmt, variable: str, types: Mapping[str, str]) -> ast.stmt:
    """The statement that makes the kernel, with the types of its generic parameters."""
    if isinstance(node, ast.Return) and node.value:
        made = ast.Assign([ast.Name(variable, ast.Store())], node.value)
        return ast.copy_location(made, node)
    node = copy.deepcopy(node)
    for parameter in ast.walk(node):
        if isinstance(parameter, ast.arg) and parameter.arg in types:
            parameter.annotation = ast.parse(types[parameter.arg], mode="eval").body
    return node


def _defining(
    block: Block, path: Block, kernel: ast.stmt, binds: Mapping[str, str]
) -> Block:
    """The statements of one scope, changed so that they leave `kernel` there under its name.

    It takes the place of the last statement of `path`.
    """
    head = path[0]
    [name] = bound(kernel)
    at = block.index(head)
    earlier = rewritten(block[:at], lambda n: [] if isinstance(n, ast.Return) else [n])
    # Only a function may be defined after what uses it.
    later = rewritten(
        block[at + 1 :],
        lambda n: [] if isinstance(n, ast.Return) or name in stored(n) else [n],
    )
    if len(path) == 1:
        return [*earlier, kernel, *later]
    inner = next(b for b in blocks(head) if path[1] in b)
    if (
        isinstance(head, ast.ClassDef)
        and len(path) > 2
        and isinstance(path[1], ast.FunctionDef)
    ):
        inner = [head, path[1]]
    if not isinstance(head, ast.FunctionDef):
        return _defining([*earlier, *inner, *later], path[1:], kernel, binds)

    values = _arguments(head, binds)
    own = {n: v for n, v in binds.items() if n in locals_of(head) - values.keys()}
    parts = {n for n in binds if n.split(".")[0] in locals_of(head) and "." in n}
    values |= {_Parts.name_of(part): binds[part] for part in parts}
    body = _with_binds(_defining(inner, path[1:], kernel, binds), own)
    if parts:
        body = [_Parts(parts).visit(copy.deepcopy(node)) for node in body]
    body = needed(body, {name})
    used = set().union(*map(loaded, body))
    values = {n: v for n, v in values.items() if n in used}
    factory = ast.parse(f"def {head.name}({', '.join(values)}): return {name}").body[0]
    assert isinstance(factory, ast.FunctionDef)
    factory.body[:0] = body
    call = assignment(name, f"{head.name}({', '.join(values.values())})")
    return [*earlier, *later, factory, call]


def _only_new(block: Block, earlier: Block) -> Block:
    known = set().union(*map(stored, earlier))
    return rewritten(
        block, lambda n: [n] if is_marked(n, "kernel") or stored(n) - known else []
    )


def _as_imported(block: Block) -> Block:
    """Of what only its script or a type checker sees, a module keeps the new names."""
    flat: Block = []
    for node in block:
        test = getattr(node, "test", ast.Constant(None))
        is_script = isinstance(test, ast.Compare) and last_name(test.left) == "__name__"
        if not isinstance(node, ast.If) or not (
            is_script or last_name(test) == "TYPE_CHECKING"
        ):
            flat.append(node)
            continue
        negated = isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.NotEq)
        flat += node.body if negated else node.orelse
        flat += _only_new(node.orelse if negated else node.body, flat)
    return flat


@functools.lru_cache(maxsize=64)
def _parsed(source: str) -> Block:
    return _as_imported(ast.parse(source.removeprefix("\ufeff")).body)


def _own_setting(node: ast.stmt, kernel: ast.stmt) -> Block:
    """Options that are set for a named module count only if the kernel is in that one."""
    if not is_setting(node) or not isinstance(node, ast.Expr):
        return [node]
    call = node.value
    assert isinstance(call, ast.Call)
    named = [*call.args[1:], *(k.value for k in call.keywords if k.arg == "module")]
    homes = [
        k.value
        for k in ast.walk(kernel)
        if isinstance(k, ast.keyword) and k.arg == "module"
    ]
    if named and ast.unparse(named[0]) not in map(ast.unparse, homes):
        return []
    own = ast.Call(
        call.func, call.args[:1], [k for k in call.keywords if k.arg != "module"]
    )
    return [ast.copy_location(ast.Expr(own), node)]


def _main(sources: Sources) -> Block:
    name = sources.kernel.split(".")[-1]
    binds = dict(sources.bind)
    whole = _with_binds(_parsed(sources.source), binds)
    path = _find(whole, sources.kernel, sources.line)
    around = [locals_of(n) for n in path[:-1] if isinstance(n, ast.FunctionDef)]
    types = {n: v for n, v in sources.arguments if not any(n in own for own in around)}
    kernel = _kernel(path[-1], f"{name}_kernel", types)
    block = _defining(whole, path, kernel, dict(sources.arguments) | binds)
    block += [assignment(name, other) for other in bound(kernel) - {name}]
    return rewritten(block, lambda node: _own_setting(node, kernel))


def _other(sources: Sources, name: str, text: str) -> Module:
    block = rewritten(_parsed(text), lambda node: [] if is_setting(node) else [node])
    constants = {
        n
        for node in block
        if isinstance(node, (ast.Assign, ast.AnnAssign))
        for n in bound(node)
    }
    binds = {n: v for n, v in sources.bind if n in constants}
    path = dict(sources.files).get(name, name.replace(".", "/") + ".py")
    return Module(name, path, _with_binds(block, binds))


def _isolate(sources: Sources) -> tuple[str, Origin]:
    name = sources.kernel.split(".")[-1]
    main = Module(sources.module, sources.name, _main(sources))
    # Linking also has annotations evaluated in place, where a factory's names can be seen.
    if sources.modules or sources.constants or sources.arguments:
        others = [_other(sources, *each) for each in sources.modules]
        placed = link(main, others, dict(sources.constants), name)
    else:
        placed = [(sources.name, node) for node in needed(main.block, {name})]
    head = [each for each in placed if getattr(each[1], "module", "") == "__future__"]
    rest = [
        each
        for each in placed
        if each not in head
        and not (
            isinstance(each[1], ast.Import) and f"{ast.unparse(each[1])}\n" == PREAMBLE
        )
    ]
    head.append((sources.name, ast.parse(PREAMBLE).body[0]))
    texts = [ast.unparse(node) for _, node in head]
    texts += [f"\n\n{ast.unparse(node)}" for _, node in rest]
    text = "\n".join([*texts, ""])
    return text, Origin.of(text, head + rest)


def isolate(sources: Sources) -> tuple[str, Origin]:
    """A module that holds the kernel, which may be "factory.name", under its own name.

    Of several definitions it takes the one on `line`, or else the last.
    """
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _DEEPEST_RECURSION))
    try:
        return _isolate(sources)
    finally:
        sys.setrecursionlimit(limit)
