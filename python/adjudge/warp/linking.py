"""Joins the modules of a case into one, with no import of any of them.

Each global gets a name of its own, and `module.name` becomes that name.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

from adjudge.warp.names import IMPORTED, WARP, Module, Names, Renamer, Scope, Target
from adjudge.warp.pruning import (
    KNOWN_MODULES,
    OPERATORS,
    Block,
    assignment,
    bound,
    dotted_name,
    in_scope,
    is_marked,
    is_setting,
    loaded,
    needed,
    rewritten,
    stored,
)


class _Linker:
    def __init__(self, modules: list[Module], constants: Mapping[str, str]) -> None:
        self._names = Names(modules, constants)
        self._modules = modules
        self._blocks = {
            m.name: rewritten(m.block, self._without_imports(m)) for m in modules
        }
        self._wanted: dict[str, set[str]] = {module.name: set() for module in modules}
        self._kept: dict[str, Block] = {module.name: [] for module in modules}
        self._uses: dict[ast.stmt, list[Target]] = {}
        self._wishes: dict[Target, str] = {}
        self._hidden: dict[Target, set[str]] = defaultdict(set)
        self._free: set[str] = set()  # Builtins, of Python or of Warp.
        self._operators: set[Target] = set()

    def _without_imports(self, module: Module) -> Callable[[ast.stmt], Block]:
        def is_own(name: str) -> bool:
            own = Target("global", f"{module.name}.{name}")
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
                        ast.Name(IMPORTED + path, ast.Load()),
                    ),
                    node,
                )
                for name, path in paths.items()
                if is_own(name)
            ]

        return change

    def _uses_of(self, module: Module, node: ast.stmt) -> list[Target]:
        def note(target: Target | None, spelled: str, hidden: set[str]) -> str:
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
            Renamer(self._names, module, note).copy(node, Scope())
            self._uses[node] += self._operators_in(module, node)
        return self._uses[node]

    def _operators_in(self, module: Module, node: ast.stmt) -> Iterator[Target]:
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
                        self._names.of_chain(module, dotted_name(function), Scope())[0]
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

    def _flat_names(self, kernel: str) -> dict[Target, str]:
        flat = {Target("global", f"{self._modules[0].name}.{kernel}"): kernel}
        if "wp" not in self._hidden[WARP]:
            flat[WARP] = "wp"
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

    def _outside(self, flat: Mapping[Target, str]) -> Iterator[ast.stmt]:
        for target, name in flat.items():
            if target.path in self._names.constants:
                yield assignment(name, self._names.constants[target.path])
            elif target.kind == "outside" and self._names.is_available(target):
                start = f"from {target.module} " if target.module else ""
                renamed = f" as {name}" if name != target.name else ""
                yield ast.parse(f"{start}import {target.name}{renamed}").body[0]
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
                renamer = Renamer(
                    self._names, module, lambda t, own, _: flat[t] if t else own
                )
                placed.append((module.path, renamer.copy(node, Scope())))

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
