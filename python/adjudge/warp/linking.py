"""Joins the modules of a case into one, with no import of any of them.

Each global gets a name of its own, and `module.name` becomes that name.
"""

from __future__ import annotations

import ast
import copy
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from adjudge.warp.pruning import (
    DEFINITIONS,
    KNOWN_MODULES,
    OPERATORS,
    Block,
    assignment,
    blocks,
    bound,
    dotted_name,
    in_scope,
    is_marked,
    is_setting,
    loaded,
    locals_of,
    needed,
    rewritten,
    stored,
    unquoted,
)

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
# Starts a Name that stands for an absolute path, in place of an import.
_IMPORTED = "@"


class _Target(NamedTuple):
    """A global of one of the modules, one of those modules, or something outside them."""

    kind: Literal["global", "module", "outside"]
    path: str

    @property
    def module(self) -> str:
        return self.path.rpartition(".")[0]

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]


_WARP = _Target("outside", "warp")


class Module:
    def __init__(self, name: str, path: str, block: Block) -> None:
        self.name, self.path, self.block = name, path, block
        self.binders: dict[str, Block] = defaultdict(list)
        self.imports: dict[str, set[str]] = defaultdict(set)
        self.stars: list[str] = []
        statements = list(in_scope(block))
        # A fallback for a failed import does not hide the module.
        handlers = [h for node in statements for h in getattr(node, "handlers", [])]
        fallbacks = {node for handler in handlers for node in in_scope(handler.body)}
        for node in statements:
            for own, other in self.paths_of(node).items():
                if own == "*":
                    self.stars.insert(0, other.removesuffix(".*"))
                elif node not in fallbacks or own not in self.imports:
                    self.imports[own].add(other)
            is_simple = isinstance(node, DEFINITIONS) or not any(blocks(node))
            if not self.paths_of(node) and (
                is_simple or isinstance(node, (ast.For, ast.With))
            ):
                for own in bound(node):
                    if node not in fallbacks or own not in self.imports:
                        self.binders[own].append(node)

    def paths_of(self, node: ast.stmt) -> dict[str, str]:
        """The absolute path of each name that an import binds."""
        if isinstance(node, ast.Import):
            return {n: a.name if a.asname else n for a in node.names for n in bound(a)}
        if not isinstance(node, ast.ImportFrom):
            return {}
        parts = self.name.split(".") + [""] * self.path.endswith("__init__.py")
        package = parts[: -node.level] if node.level else []
        prefix = [*package, *filter(None, [node.module])]
        return {n: ".".join([*prefix, a.name]) for a in node.names for n in bound(a)}

    def is_public(self, name: str) -> bool:
        listings = [
            getattr(node, "value", None) for node in self.binders.get("__all__", [])
        ]
        items = [
            item for listing in listings for item in getattr(listing, "elts", [None])
        ]
        if listings and all(isinstance(item, ast.Constant) for item in items):
            return any(getattr(item, "value", None) == name for item in items)
        return not name.startswith("_")


@dataclass(frozen=True)
class _Scope:
    """The names that hide globals. Those of a class do not reach into its methods."""

    names: frozenset[str] = frozenset()
    imports: Mapping[str, str] = field(default_factory=dict)
    members: frozenset[str] = frozenset()
    is_global: bool = True


class _Names:
    """What a name of a module stands for."""

    def __init__(self, modules: list[Module], constants: Mapping[str, str]) -> None:
        self.modules = {module.name: module for module in modules}
        self.constants = constants
        self._packages = (
            {
                ".".join(name.split(".")[:end])
                for name in self.modules
                for end in range(1, name.count(".") + 2)
            }
            - KNOWN_MODULES
            - {""}
        )

    def of_path(self, path: str, seen: frozenset[str] = frozenset()) -> _Target | None:
        module, _, name = path.rpartition(".")
        if module in self._packages:
            return self.of_global(module, name, seen)
        return _Target("module" if path in self._packages else "outside", path)

    def of_global(
        self, owner: str, name: str, seen: frozenset[str] = frozenset()
    ) -> _Target | None:
        path = f"{owner}.{name}"
        # In a package's own `from . import name`, the name is not yet bound.
        module = self.modules.get(owner) if path not in seen else None
        if found := module and self._bound_in(module, name, seen | {path}):
            return found
        return _Target("module", path) if path in self._packages else None

    def _bound_in(
        self, module: Module, name: str, seen: frozenset[str]
    ) -> _Target | None:
        binders = module.binders.get(name, [])
        others = [
            self.of_path(path, seen) for path in sorted(module.imports.get(name, ()))
        ]
        if len(others) == 1 and not binders:
            return others[0]
        if (
            len(binders) == 1
            and isinstance(binders[0], ast.Assign)
            and dotted_name(binders[0].value)
        ):
            other, rest = self.of_chain(
                module, dotted_name(binders[0].value), _Scope(), seen
            )
            others += [] if rest or (other and self.is_available(other)) else [other]
        # These are no values here, so no global can hold them.
        for other in others:
            if other and not self.is_available(other):
                return other
        if binders or others:
            return _Target("global", f"{module.name}.{name}")
        for star in module.stars:
            is_public = star not in self.modules or self.modules[star].is_public(name)
            if is_public and (found := self.of_global(star, name, seen)):
                return found
        return None

    def of_chain(
        self,
        module: Module,
        chain: str,
        scope: _Scope,
        seen: frozenset[str] = frozenset(),
    ) -> tuple[_Target | None, list[str]]:
        """What the start of `a.b.c` stands for, and the attributes that are left."""
        if chain.startswith(_IMPORTED):
            return self.of_path(chain[1:]), []
        root, *rest = chain.split(".")
        if root in scope.imports:
            target = self.of_path(scope.imports[root])
        elif root in scope.names or root in scope.members:
            return None, rest
        else:
            # A bind may name Warp and any module.
            target = self.of_global(module.name, root, seen) or (
                _WARP
                if root == "wp"
                else self.of_path(root)
                if root in self._packages
                else None
            )
        while target and rest and not self.is_available(target):
            target = self.of_path(f"{target.path}.{rest.pop(0)}", seen)
        return target, rest

    def is_available(self, target: _Target) -> bool:
        """A dependency is not: the case has the constants that it needs of it."""
        top = target.path.split(".")[0]
        return target.kind == "global" or (
            target.kind == "outside"
            and (
                top in KNOWN_MODULES
                or top in sys.stdlib_module_names
                or target.path in self.constants
            )
        )


class _Renamer:
    """Copies statements, and asks `rename` for each global, with the names that would hide it."""

    def __init__(
        self,
        names: _Names,
        module: Module,
        rename: Callable[[_Target | None, str, set[str]], str],
    ) -> None:
        self._names, self._module, self._rename = names, module, rename

    def copy(self, node: Any, scope: _Scope) -> Any:
        if isinstance(node, list):
            return [self.copy(item, scope) for item in node]
        if not isinstance(node, ast.AST) or not node._fields:
            return node
        if chain := dotted_name(node):
            return self._chain(node, chain, scope)
        if isinstance(node, (ast.Import, ast.ImportFrom)) and not scope.is_global:
            return ast.copy_location(ast.Pass(), node)
        new = copy.copy(node)
        if isinstance(node, (ast.Lambda, *_COMPREHENSIONS)):
            own = {n.arg for n in ast.walk(node) if isinstance(n, ast.arg)}
            own = own.union(*(bound(g.target) for g in getattr(node, "generators", [])))
            scope = replace(scope, names=scope.names | own)
        for name, value in ast.iter_fields(node):
            if name in ("annotation", "returns") and value:
                value = unquoted(value)
            if name != "body" or not isinstance(node, DEFINITIONS):
                setattr(new, name, self.copy(value, scope))
        if isinstance(new, ast.Global):
            new.names = [self._global(name) for name in new.names]
        if isinstance(new, DEFINITIONS):
            new.name = self._global(new.name) if scope.is_global else new.name
            self._copy_body(node, new, scope)
        return new

    def _copy_body(self, node: Any, new: Any, scope: _Scope) -> None:
        if isinstance(node, ast.FunctionDef):
            own = locals_of(node)
            imports = {n: p for n, p in scope.imports.items() if n not in own}
            for inner in in_scope(node.body):
                imports |= self._module.paths_of(inner)
            new.body = self.copy(
                node.body, _Scope(scope.names | own, imports, is_global=False)
            )
            return
        # A holder of constants can do without a base from a dependency.
        new.bases = [
            base
            for base, old in zip(new.bases, node.bases, strict=True)
            if (
                target := self._names.of_chain(self._module, dotted_name(old), scope)[0]
            )
            is None
            or self._names.is_available(target)
        ]
        new.body = []
        scope = replace(scope, members=frozenset(), is_global=False)
        for member in node.body:
            inner = self.copy(member, scope)
            for name in ("target", "targets"):
                if hasattr(member, name):
                    setattr(inner, name, getattr(member, name))
            new.body.append(inner)
            if getattr(member, "value", True):
                scope = replace(scope, members=scope.members | bound(member))

    def _global(self, name: str) -> str:
        return self._rename(self._names.of_global(self._module.name, name), name, set())

    def _chain(self, node: Any, chain: str, scope: _Scope) -> Any:
        root = chain.split(".")[0]
        if root not in scope.imports and (root in scope.names or root in scope.members):
            return node
        target, rest = self._names.of_chain(self._module, chain, scope)
        if target is None:
            self._rename(None, root, set())
            return ast.Constant(None) if chain.startswith(_IMPORTED) else node
        spelled = chain.split(".")[-1 - len(rest)].removeprefix(_IMPORTED)
        hidden = set(scope.names | scope.members) - scope.imports.keys()
        new: ast.expr = ast.Name(self._rename(target, spelled, hidden), ast.Load())
        for attribute in rest:
            new = ast.Attribute(new, attribute, ast.Load())
        return new


class _Linker:
    def __init__(self, modules: list[Module], constants: Mapping[str, str]) -> None:
        self._names = _Names(modules, constants)
        self._modules = modules
        self._blocks = {
            m.name: rewritten(m.block, self._without_imports(m)) for m in modules
        }
        self._wanted: dict[str, set[str]] = {module.name: set() for module in modules}
        self._kept: dict[str, Block] = {module.name: [] for module in modules}
        self._uses: dict[ast.stmt, list[_Target]] = {}
        self._wishes: dict[_Target, str] = {}
        self._hidden: dict[_Target, set[str]] = defaultdict(set)
        self._free: set[str] = set()  # Builtins, of Python or of Warp.
        self._operators: set[_Target] = set()

    def _without_imports(self, module: Module) -> Callable[[ast.stmt], Block]:
        def is_own(name: str) -> bool:
            own = _Target("global", f"{module.name}.{name}")
            return self._names.of_global(module.name, name) == own

        def change(node: ast.stmt) -> Block:
            paths = module.paths_of(node)
            if "*" in paths or is_setting(node):
                return [node]
            if not paths:
                return (
                    [node] if not stored(node) or any(map(is_own, stored(node))) else []
                )
            return [
                ast.copy_location(
                    ast.Assign(
                        [ast.Name(name, ast.Store())],
                        ast.Name(_IMPORTED + path, ast.Load()),
                    ),
                    node,
                )
                for name, path in paths.items()
                if is_own(name)
            ]

        return change

    def _uses_of(self, module: Module, node: ast.stmt) -> list[_Target]:
        def note(target: _Target | None, spelled: str, hidden: set[str]) -> str:
            if target is None:
                self._free.add(spelled)
            else:
                self._uses[node].append(target)
                self._wishes.setdefault(
                    target, target.name if target.kind == "global" else spelled
                )
                self._hidden[target] |= hidden
            return spelled

        if node not in self._uses:
            self._uses[node] = []
            _Renamer(self._names, module, note).copy(node, _Scope())
            self._uses[node] += self._operators_in(module, node)
        return self._uses[node]

    def _operators_in(self, module: Module, node: ast.stmt) -> Iterator[_Target]:
        """The functions of the user's that Warp would try for its operators."""
        for name, sign in OPERATORS.items():
            target = self._names.of_global(module.name, name)
            if target is None or target.kind != "global" or name in bound(node):
                continue
            binders = self._names.modules[target.module].binders.get(target.name, [])
            if any(is_marked(binder, "func") for binder in binders) and any(
                isinstance(part, sign) for part in ast.walk(node)
            ):
                self._operators.add(target)
                self._wishes[target] = name
                yield target

    def _adjoints_in(self, module: Module) -> Iterator[str]:
        """Those of the functions that are wanted."""
        for node in in_scope(module.block):
            if isinstance(node, ast.FunctionDef) and is_marked(
                node, "func_grad", "func_replay"
            ):
                for function in (
                    a for d in node.decorator_list for a in getattr(d, "args", [])
                ):
                    if (
                        self._names.of_chain(module, dotted_name(function), _Scope())[0]
                        in self._wishes
                    ):
                        yield node.name

    def gather(self, kernel: str) -> None:
        self._wanted[self._modules[0].name].add(kernel)
        attributes: set[str] = set()
        done: dict[str, set[str]] = {}
        while True:
            for module in self._modules:
                self._wanted[module.name].update(self._adjoints_in(module))
            wanted = {
                name: own | attributes for name, own in self._wanted.items() if own
            }
            if wanted == done:
                return
            for name in [name for name in wanted if wanted[name] != done.get(name)]:
                self._kept[name] = needed(self._blocks[name], wanted[name])
                for node in self._kept[name]:
                    attributes |= {part for part in loaded(node) if part[0] == "."}
                    for target in self._uses_of(self._names.modules[name], node):
                        if target.kind == "global":
                            self._wanted[target.module].add(target.name)
            done = wanted

    def _flat_names(self, kernel: str) -> dict[_Target, str]:
        flat = {_Target("global", f"{self._modules[0].name}.{kernel}"): kernel}
        if "wp" not in self._hidden[_WARP]:
            flat[_WARP] = "wp"
        taken = {kernel, "wp", *self._free, *OPERATORS}
        for target, wish in self._wishes.items():
            name, number = wish, 1
            while target not in self._operators and (
                name in taken or name in self._hidden[target]
            ):
                number += 1
                name = f"{wish}_{number}"
            taken.add(flat.setdefault(target, name))
        return flat

    def _outside(self, flat: Mapping[_Target, str]) -> Iterator[ast.stmt]:
        for target, name in flat.items():
            if target.path in self._names.constants:
                yield assignment(name, self._names.constants[target.path])
            elif target.kind == "outside" and self._names.is_available(target):
                start = f"from {target.module} " if target.module else ""
                alias = f" as {name}" if name != target.name else ""
                yield ast.parse(f"{start}import {target.name}{alias}").body[0]
        # `import warp.fem` lets `wp.fem` be named.
        for module in self._modules:
            used = set().union(*map(loaded, self._kept[module.name]))
            for alias in (
                a for n in module.block if isinstance(n, ast.Import) for a in n.names
            ):
                top, *inner = alias.name.split(".")
                if (
                    top in KNOWN_MODULES
                    and inner
                    and not alias.asname
                    and f".{inner[-1]}" in used
                ):
                    yield ast.parse(f"__import__({alias.name!r})").body[0]

    def write(self, kernel: str) -> list[tuple[str, ast.stmt]]:
        flat = self._flat_names(kernel)
        placed = [(self._modules[0].path, node) for node in self._outside(flat)]
        written = dict.fromkeys(self._kept, 0)

        def write_up_to(module: Module, end: int) -> None:
            """Each statement comes after what it takes from other modules."""
            while written[module.name] < end:
                node = self._kept[module.name][written[module.name]]
                written[module.name] += 1
                for target in self._uses[node]:
                    if target.kind == "global" and target.module != module.name:
                        block = self._kept[target.module]
                        ends = [
                            i + 1
                            for i, n in enumerate(block)
                            if target.name in stored(n)
                        ]
                        write_up_to(
                            self._names.modules[target.module], max(ends, default=0)
                        )
                renamer = _Renamer(
                    self._names, module, lambda t, own, _: flat[t] if t else own
                )
                placed.append((module.path, renamer.copy(node, _Scope())))

        for module in reversed(self._modules):
            write_up_to(module, len(self._kept[module.name]))
        return placed


def link(
    main: Module, others: list[Module], constants: Mapping[str, str], kernel: str
) -> list[tuple[str, ast.stmt]]:
    """The statements that leave a global of `main` under its name, each with its file."""
    # The installed Warp has its own functions, unless the kernel is one of its examples or tests.
    own = tuple(
        f"warp.{part}"
        for part in ("examples", "tests")
        if main.name.startswith(f"warp.{part}")
    )
    others = [
        m for m in others if m.name.split(".")[0] != "warp" or m.name.startswith(own)
    ]
    linker = _Linker([main, *others], constants)
    linker.gather(kernel)
    return linker.write(kernel)
