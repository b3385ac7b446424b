"""What the names in a case's modules stand for, across imports and through scopes."""

from __future__ import annotations

import ast
import copy
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from adjudge.warp.pruning import (
    DEFINITIONS,
    KNOWN_MODULES,
    Block,
    blocks,
    bound,
    dotted_name,
    in_scope,
    locals_of,
    unquoted,
)

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
# Starts a Name that stands for an absolute path, in place of an import.
IMPORTED = "@"


class Target(NamedTuple):
    """A global of one of the modules, one of those modules, or something outside them."""

    kind: Literal["global", "module", "outside"]
    path: str

    @property
    def module(self) -> str:
        return self.path.rpartition(".")[0]

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]


WARP = Target("outside", "warp")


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
class Scope:
    """The names that hide globals. Those of a class do not reach into its methods."""

    names: frozenset[str] = frozenset()
    imports: Mapping[str, str] = field(default_factory=dict)
    members: frozenset[str] = frozenset()
    is_global: bool = True


class Names:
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

    def of_path(self, path: str, seen: frozenset[str] = frozenset()) -> Target | None:
        module, _, name = path.rpartition(".")
        if module in self._packages:
            return self.of_global(module, name, seen)
        return Target("module" if path in self._packages else "outside", path)

    def of_global(
        self, owner: str, name: str, seen: frozenset[str] = frozenset()
    ) -> Target | None:
        path = f"{owner}.{name}"
        # In a package's own `from . import name`, the name is not yet bound.
        module = self.modules.get(owner) if path not in seen else None
        if found := module and self._bound_in(module, name, seen | {path}):
            return found
        return Target("module", path) if path in self._packages else None

    def _bound_in(
        self, module: Module, name: str, seen: frozenset[str]
    ) -> Target | None:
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
                module, dotted_name(binders[0].value), Scope(), seen
            )
            others += [] if rest or (other and self.is_available(other)) else [other]
        # These are no values here, so no global can hold them.
        for other in others:
            if other and not self.is_available(other):
                return other
        if binders or others:
            return Target("global", f"{module.name}.{name}")
        for star in module.stars:
            is_public = star not in self.modules or self.modules[star].is_public(name)
            if is_public and (found := self.of_global(star, name, seen)):
                return found
        return None

    def of_chain(
        self,
        module: Module,
        chain: str,
        scope: Scope,
        seen: frozenset[str] = frozenset(),
    ) -> tuple[Target | None, list[str]]:
        """What the start of `a.b.c` stands for, and the attributes that are left."""
        if chain.startswith(IMPORTED):
            return self.of_path(chain[1:]), []
        root, *rest = chain.split(".")
        if root in scope.imports:
            target = self.of_path(scope.imports[root])
        elif root in scope.names or root in scope.members:
            return None, rest
        else:
            # A bind may name Warp and any module.
            target = self.of_global(module.name, root, seen) or (
                WARP
                if root == "wp"
                else self.of_path(root)
                if root in self._packages
                else None
            )
        while target and rest and not self.is_available(target):
            target = self.of_path(f"{target.path}.{rest.pop(0)}", seen)
        return target, rest

    def is_available(self, target: Target) -> bool:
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


class Renamer:
    """Copies statements, and asks `rename` for each global, with the names that would hide it."""

    def __init__(
        self,
        names: Names,
        module: Module,
        rename: Callable[[Target | None, str, set[str]], str],
    ) -> None:
        self._names, self._module, self._rename = names, module, rename

    def copy(self, node: Any, scope: Scope) -> Any:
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

    def _copy_body(self, node: Any, new: Any, scope: Scope) -> None:
        if isinstance(node, ast.FunctionDef):
            own = locals_of(node)
            imports = {n: p for n, p in scope.imports.items() if n not in own}
            for inner in in_scope(node.body):
                imports |= self._module.paths_of(inner)
            new.body = self.copy(
                node.body, Scope(scope.names | own, imports, is_global=False)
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

    def _chain(self, node: Any, chain: str, scope: Scope) -> Any:
        root = chain.split(".")[0]
        if root not in scope.imports and (root in scope.names or root in scope.members):
            return node
        target, rest = self._names.of_chain(self._module, chain, scope)
        if target is None:
            self._rename(None, root, set())
            return ast.Constant(None) if chain.startswith(IMPORTED) else node
        spelled = chain.split(".")[-1 - len(rest)].removeprefix(IMPORTED)
        hidden = set(scope.names | scope.members) - scope.imports.keys()
        new: ast.expr = ast.Name(self._rename(target, spelled, hidden), ast.Load())
        for attribute in rest:
            new = ast.Attribute(new, attribute, ast.Load())
        return new
