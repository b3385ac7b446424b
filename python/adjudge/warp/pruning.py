"""Cuts a block of Python down to the statements that some names depend on."""

from __future__ import annotations

import ast
import copy
import functools
import re
from collections.abc import Callable, Iterator

from adjudge.warp.library import SETTINGS

Block = list[ast.stmt]

# A function of one of these names overloads an operator, and is used without being named.
OPERATORS = {
    "add": ast.Add,
    "sub": ast.Sub,
    "mul": ast.Mult,
    "div": ast.Div,
    "floordiv": ast.FloorDiv,
    "mod": ast.Mod,
    "pow": ast.Pow,
    "neg": ast.USub,
    "pos": ast.UAdd,
}
# The front end knows these libraries. From any other it takes only source and constants.
KNOWN_MODULES = {"warp", "math", "numpy", "typing", "enum"}
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)

_COMPOUND = (ast.If, ast.Try, ast.With, ast.For, ast.While, ast.Match)
_WARPS_MARKS = ("kernel", "func", "func_grad", "func_replay", "func_native")
_METHOD_MARKS = ("staticmethod", "classmethod", "property")
_CHANGING_METHODS = {"append", "extend", "insert", "update", "setdefault"}


def blocks(node: ast.stmt) -> Iterator[Block]:
    for field in ("body", "orelse", "finalbody"):
        yield getattr(node, field, [])
    for clause in getattr(node, "handlers", getattr(node, "cases", [])):
        yield clause.body


def in_scope(block: Block) -> Iterator[ast.stmt]:
    """The statements that run in the block's own scope."""
    for node in block:
        yield node
        for inner in blocks(node) if isinstance(node, _COMPOUND) else ():
            yield from in_scope(inner)


def rewritten(block: Block, change: Callable[[ast.stmt], Block]) -> Block:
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
        if isinstance(whole, ast.Match):
            whole.cases = [copy.copy(case) for case in whole.cases]
            holders += whole.cases
        found = False
        for holder in holders:
            for field in ("body", "orelse", "finalbody"):
                if getattr(holder, field, None):
                    parts = rewritten(getattr(holder, field), change)
                    found = found or bool(parts)
                    setattr(holder, field, parts or [ast.Pass()])
        if found:
            kept.append(whole)
    return kept


def last_name(node: ast.expr) -> str:
    """ "kernel" for `wp.kernel` and for `kernel(...)`."""
    if isinstance(node, ast.Call):
        return last_name(node.func)
    return str(getattr(node, "attr", getattr(node, "id", "")))


def dotted_name(node: ast.AST) -> str:
    """ "a.b.c" for a name or a chain of attributes of one; otherwise empty."""
    if isinstance(node, ast.Attribute):
        base = dotted_name(node.value)
        return base and f"{base}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def is_marked(node: ast.AST, *marks: str) -> bool:
    return isinstance(node, ast.FunctionDef) and any(
        last_name(decorator) in marks for decorator in node.decorator_list
    )


def assignment(name: str, value: str) -> ast.stmt:
    return ast.parse(f"{name} = ({value})").body[0]


@functools.lru_cache(maxsize=1 << 16)
def bound(node: ast.AST) -> set[str]:
    """The names that a statement binds in its own scope."""
    if isinstance(node, DEFINITIONS):
        return {node.name}
    if isinstance(node, ast.alias):
        return {node.asname or node.name.split(".")[0]}
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        return {node.id}
    if isinstance(node, ast.expr) and not isinstance(
        node, (ast.Tuple, ast.List, ast.Starred)
    ):
        return set()
    return set().union(*map(bound, ast.iter_child_nodes(node)))


@functools.lru_cache(maxsize=1 << 16)
def stored(node: ast.stmt) -> set[str]:
    """Those, and the names of which it changes a part."""
    names = set(bound(node))
    for inner in in_scope([node]):
        parts = [*getattr(inner, "targets", []), getattr(inner, "target", None)]
        call = inner.value if isinstance(inner, ast.Expr) else None
        if isinstance(call, ast.Call) and last_name(call) in _CHANGING_METHODS:
            parts.append(call.func)
        for part in parts:
            while isinstance(part, (ast.Attribute, ast.Subscript)):
                part = part.value
            names |= {part.id} if isinstance(part, ast.Name) else set()
    return names


def locals_of(function: ast.FunctionDef) -> set[str]:
    names = {a.arg for a in ast.walk(function.args) if isinstance(a, ast.arg)}
    names = names.union(*map(bound, function.body))
    outer = [
        n for n in in_scope(function.body) if isinstance(n, (ast.Global, ast.Nonlocal))
    ]
    return names.difference(*(n.names for n in outer))


def unquoted(annotation: ast.expr) -> ast.expr:
    if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
        return ast.parse(annotation.value.strip(), mode="eval").body
    return annotation


@functools.lru_cache(maxsize=1 << 12)
def _loaded_by_function(node: ast.FunctionDef) -> set[str]:
    heading = [node.args, *node.decorator_list]
    heading += [unquoted(node.returns)] if node.returns else []
    inner = set().union(*map(loaded, node.body)) - locals_of(node)
    return inner.union(*map(loaded, heading))


def loaded(node: ast.AST) -> set[str]:
    """The names that it takes from the scopes around it, and as ".name" the attributes."""
    if isinstance(node, ast.Attribute):
        return loaded(node.value) | {f".{node.attr}"}
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Load) else set()
    if isinstance(node, ast.FunctionDef):
        return _loaded_by_function(node)
    names = set().union(*map(loaded, ast.iter_child_nodes(node)))
    if isinstance(quoted := getattr(node, "annotation", None), ast.Constant):
        names |= loaded(unquoted(quoted))
    return names


def is_setting(node: ast.stmt) -> bool:
    """Whether it sets an option that changes the code which Warp generates."""
    if isinstance(node, ast.Expr):
        return last_name(node.value) == "set_module_options"
    target = node.targets[0] if isinstance(node, ast.Assign) else None
    return (
        isinstance(target, ast.Attribute)
        and last_name(target.value) == "config"
        and target.attr in SETTINGS
    )


def _matters(node: ast.stmt, wanted: set[str]) -> bool:
    if isinstance(node, (ast.Return, ast.Global, ast.Nonlocal)) or is_setting(node):
        return True
    if isinstance(node, (ast.Break, ast.Continue)):
        return "return" in wanted
    if isinstance(node, ast.ImportFrom) and node.module == "__future__":
        return True
    if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
        return not node.level and str(node.module).split(".")[0] in KNOWN_MODULES
    if isinstance(node, (ast.Assign, ast.Expr)) and stored(node) & {"wp", "warp"}:
        # Warp's other settings are the adapter's to choose.
        return bool(bound(node) & wanted)
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        return f"{dotted_name(node.value.func)}()" in wanted or bool(
            stored(node) & wanted
        )
    if isinstance(node, ast.FunctionDef):
        if is_marked(node, "func_grad", "func_replay"):
            marks = set().union(*map(loaded, node.decorator_list))
            if {mark for mark in marks if mark[0] != "."} <= wanted:
                return True
        if is_marked(node, "func") and node.name in OPERATORS:
            return True
    return bool(stored(node) & wanted)


def _in_our_module(maker: ast.expr) -> ast.expr:
    """A module that the source names would be shared with the kernels of other cases."""
    if not isinstance(maker, ast.Call):
        return maker
    keywords = [
        keyword
        for keyword in maker.keywords
        if keyword.arg != "module" or getattr(keyword.value, "value", "") == "unique"
    ]
    return ast.Call(_in_our_module(maker.func), maker.args, keywords)


def _is_host_function(node: ast.FunctionDef) -> bool:
    """A decorator of an unknown name may be Warp's, but Warp's functions define nothing."""
    statements = list(in_scope(node.body))
    if is_marked(node, *_WARPS_MARKS) or not any(
        isinstance(n, ast.Return) and n.value for n in statements
    ):
        return False
    return any(isinstance(n, DEFINITIONS) for n in statements) or all(
        last_name(decorator) in _METHOD_MARKS
        or re.search("cache|memo", last_name(decorator))
        for decorator in node.decorator_list
    )


@functools.lru_cache(maxsize=1 << 12)
def _trimmed_function(node: ast.FunctionDef) -> ast.FunctionDef:
    part = copy.copy(node)
    marks = [last_name(decorator) for decorator in node.decorator_list]
    if own := [i for i, mark in enumerate(marks) if mark in _WARPS_MARKS]:
        # What wraps a kernel, as staticmethod does, is for host code.
        first = own[0] if marks[own[0]] == "kernel" else 0
        part.decorator_list = list(map(_in_our_module, node.decorator_list[first:]))
    elif _is_host_function(node):
        # Only what it returns counts. The front end has seen that no decorator changes that.
        part.decorator_list = [
            d for d in node.decorator_list if last_name(d) in _METHOD_MARKS
        ]
        part.args, part.returns = copy.deepcopy(node.args), None
        for parameter in ast.walk(part.args):
            if isinstance(parameter, ast.arg):
                parameter.annotation = None
        # A helper of its own may change what it returns.
        helpers = {f"{n.name}()" for n in node.body if isinstance(n, ast.FunctionDef)}
        part.body = needed(node.body, {"return", *helpers})
    return part


def _untyped(member: ast.stmt) -> ast.stmt:
    if not isinstance(member, ast.AnnAssign):
        return member
    if "ClassVar" in ast.unparse(member.annotation):
        plain = (
            ast.Assign([member.target], member.value) if member.value else ast.Pass()
        )
        return ast.copy_location(plain, member)
    field = copy.copy(member)
    field.annotation = ast.Name("object", ast.Load())
    return field


def trimmed(node: ast.stmt, wanted: set[str]) -> ast.stmt:
    """Without the parts that nothing uses, which may need what is not there."""
    if isinstance(node, ast.FunctionDef):
        return _trimmed_function(node)
    part = copy.copy(node)
    if isinstance(part, (ast.Import, ast.ImportFrom)):
        part.names = [n for n in part.names if bound(n) & wanted] or part.names
    elif isinstance(part, ast.Assign) and last_name(part.value) in ("kernel", "Kernel"):
        part.value = _in_our_module(part.value)
    elif isinstance(part, ast.ClassDef):
        is_plain = {last_name(d) for d in part.decorator_list} <= {"dataclass"}
        members = [
            trimmed(member, wanted)
            for member in part.body
            if not isinstance(member, DEFINITIONS)
            or {member.name, f".{member.name}"} & wanted
        ]
        part.body = list(map(_untyped, members) if is_plain else members) or [
            ast.Pass()
        ]
    else:
        return node
    return part


def needed(block: Block, names: set[str]) -> Block:
    """The statements that these names depend on, and each `return`."""
    wanted = names

    def keep(node: ast.stmt) -> Block:
        return [trimmed(node, wanted)] if _matters(node, wanted) else []

    while True:
        kept = rewritten(block, keep)
        more = wanted.union(*map(loaded, kept))
        if more == wanted:
            return kept
        wanted = more
