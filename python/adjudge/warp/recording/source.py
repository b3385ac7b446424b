"""Writes a live kernel as modules that need only Warp: one for each function and struct.

Each starts from the tree that Warp compiles, in which static expressions are worked out and
libraries such as warp.fem have made their changes. A name that it takes from outside is bound on
the module's first line, and its statements keep their own lines.
"""

from __future__ import annotations

import ast
import builtins
import contextlib
import re
from dataclasses import dataclass, field
from typing import Any

import warp
from warp._src import codegen, context, types

from adjudge.channel import Json
from adjudge.warp.recording.places import short
from adjudge.warp.recording.spelling import Page, Unspellable, spelled
from adjudge.warp.recording.writes import Writes

wp: Any = warp

# Warp looks these up for its operators, though no line names them.
_OPERATORS = ("add", "sub", "mul", "div", "floordiv", "mod", "pow", "neg", "pos")
_MODULE_OPTIONS = ("enable_backward", "max_unroll", "fuse_fp")
_KERNEL_OPTIONS = ("enable_backward", "launch_bounds", "grid_stride")
# Warp marks these as having no adjoint too, but no gradient is lost in them.
_FLAT = re.compile(
    r"tid|block_dim|len|range|print.*|expect.*|rand.*|is[a-z]+|arg.*|floor|ceil|round|rint|trunc"
    r"|sign|step|nonzero|u?int\d*|bool|.*(identity|zeros|ones|query|next|_id|_index|count)|bit_.*"
    r"|atomic_(and|or|xor|cas)|[lr]shift|invert|unot|floordiv|lower_bound|tile_(arange|arg.*)"
)


@dataclass
class Program:
    """A kernel, as its cases give it."""

    name: str
    params: Json = field(default_factory=dict)
    writes: Writes = field(default_factory=Writes)
    has_tiles: bool = False
    has_backward: bool = True
    # Each is a line for a diagnostic.
    custom: list[str] = field(default_factory=list)
    no_adjoint: list[str] = field(default_factory=list)
    unspelled: list[str] = field(default_factory=list)


def _is_users(value: Any) -> bool:
    return isinstance(value, context.Function) and not value.is_builtin()


def _overloads(function: Any) -> list[Any]:
    """Those that were written, and not the instances of generic ones."""
    every = [*function.user_overloads.values(), *function.user_templates.values()]
    written = [
        each
        for each in every
        if getattr(each, "generic_parent", None) is None
        and not each.adj.custom_reverse_mode
    ]
    return sorted(written or [function], key=lambda each: each.adj.fun_lineno)


def _locals_of(tree: ast.AST) -> set[str]:
    return {
        node.arg if isinstance(node, ast.arg) else node.id
        for node in ast.walk(tree)
        if isinstance(node, ast.arg)
        or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    }


class _Module:
    def __init__(self, project: _Project, name: str, adjoints: list[Any]) -> None:
        self.project = project
        self.name = name  # Of what it defines.
        self.dotted = f"m{len(project.modules)}_{name}"
        self.file = short(adjoints[0].filename) if adjoints else f"{name}.py"
        self.page = Page()
        self._head = ["import warp as wp"]
        self._taken = {"wp", name}.union(*(_locals_of(a.tree) for a in adjoints))
        self._names: dict[
            str, str
        ] = {}  # By the statement that binds it, less the name.
        project.modules.append(self)

    def text(self) -> str:
        return "\n".join(["; ".join(self._head), *self.page.lines[1:], ""])

    def say(self, statement: str) -> None:
        self._head.append(statement)

    def fresh(self, wish: str) -> str:
        while wish in self._taken:
            wish += "_"
        self._taken.add(wish)
        return wish

    def _bound(self, wish: str, statement: str) -> str:
        key = f"{wish} {statement}"
        if key not in self._names:
            self._names[key] = self.fresh(wish)
            self.say(statement.replace("@", self._names[key], 1))
        return self._names[key]

    def expression(self, value: Any) -> str:
        return self.named(value, "")

    def named(self, value: Any, wish: str) -> str:
        """An expression for it, which is a name like `wish` if that is given."""
        if value is Any:
            return self._bound("Any", "from typing import Any as @")
        if isinstance(value, codegen.Struct) or _is_users(value):
            other = self.project.module_of(value)
            if other is self:
                return self.name
            statement = f"from {other.dotted} import {other.name} as @"
            # Only a line that uses the operator may reach its overloads.
            wish = wish or other.name + "_" * (other.name in _OPERATORS)
            return self._bound(wish, statement)
        if isinstance(value, context.Function):
            return f"wp.{value.key}"
        if type(value).__name__ == "GradWrapper":
            return f"wp.grad({self.expression(value.func)})"
        text = spelled(value, self.expression)
        return self._bound(wish, f"@ = {text}") if wish else text

    def define(self, adjoint: Any, name: str, decorator: str, defaults: Json) -> None:
        line, body = _Resolver(self, adjoint).definition()
        kinds = adjoint.arg_types.values()
        self.project.program.writes.takes_references |= any(
            isinstance(kind, types.Reference) for kind in kinds
        )
        parameters = [
            f"{label}: {self.expression(kind)}"
            + (f" = {self.expression(defaults[label])}" if label in defaults else "")
            for label, kind in adjoint.arg_types.items()
            if label != "return"
        ]
        result = ""
        if "return" in adjoint.arg_types:
            with contextlib.suppress(Unspellable):
                result = f" -> {self.expression(adjoint.arg_types['return'])}"
        self.page.put(line - 1, 0, f"@{decorator}")
        header = f"def {name}({', '.join(parameters)}){result}:"
        self.page.block(header, line, 0, body)


class _Resolver:
    """Copies a function's tree, with its true lines, and with what it takes from outside bound."""

    def __init__(self, module: _Module, adjoint: Any) -> None:
        self._module = module
        self._program = module.project.program
        self._adjoint = adjoint
        self._locals = _locals_of(adjoint.tree)
        self._line: int = max(adjoint.fun_lineno, 1)
        self._callees: dict[str, Any] = {}  # By their text in the copy.

    def definition(self) -> tuple[int, list[ast.stmt]]:
        """The line of its `def`, and its body."""
        original = self._adjoint.tree.body[0]
        line = self._line_of(original)
        body = original.body[ast.get_docstring(original) is not None :]
        copy = self._block(body)
        for name in _OPERATORS:
            if _is_users(found := self._adjoint.resolve_external_reference(name)):
                self._module.named(found, name)
        self._program.writes.add(copy, self._parameters_of)
        return line, copy

    def _parameters_of(self, callee: str) -> list[list[str]] | None:
        function: Any = self._callees.get(callee)
        if not _is_users(function) or function.native_snippet:
            return None
        return [list(each.input_types) for each in _overloads(function)]

    def _line_of(self, node: ast.AST) -> int:
        if hasattr(node, "lineno"):
            self._line = max(self._adjoint.fun_lineno, 1) + node.lineno - 1
        return self._line

    def _place(self) -> str:
        return f"{short(self._adjoint.filename)}:{self._line}"

    def _block(self, block: list[ast.stmt]) -> list[ast.stmt]:
        copies: list[ast.stmt] = []
        for node in block:
            # What a static condition rules out may name things that are not there.
            if isinstance(node, ast.If) and isinstance(node.test, ast.Constant):
                live = self._block(node.body if node.test.value else node.orelse)
                line = self._line_of(node)
                copies += [ast.If(ast.Constant(True), live, [], lineno=line)] * bool(
                    live
                )
            else:
                copies.append(self._copy(node))
        return copies

    def _copy(self, node: Any) -> Any:
        if isinstance(node, list):
            is_block = node and isinstance(node[0], ast.stmt)
            return self._block(node) if is_block else [self._copy(n) for n in node]
        if not isinstance(node, ast.AST):
            return node
        line = self._line_of(node)
        if (text := self._outer(node)) is not None:
            return ast.parse(text, mode="eval").body
        copy = type(node)(**{k: self._copy(v) for k, v in ast.iter_fields(node)})
        copy.lineno = line  # type: ignore[attr-defined]
        return copy

    def _outer(self, node: ast.AST) -> str | None:
        """The text for a node that stands for something outside the function."""
        if hasattr(node, "warp_func"):
            return self._reference(node.warp_func, "")
        if isinstance(node, ast.Constant):
            is_plain = type(node.value) in (bool, int, str, type(None), type(...))
            is_plain |= type(node.value) is float and node.value - node.value == 0
            return None if is_plain else self._reference(node.value, "constant")
        path: list[str] = []
        while isinstance(node, ast.Attribute):
            path.insert(0, node.attr)
            node = node.value
        if not isinstance(node, ast.Name):
            return None
        if node.id in self._locals:
            # A struct's type may carry functions.
            kind = self._adjoint.arg_types.get(node.id)
            found = getattr(kind, path[0], None) if len(path) == 1 else None
            return self._reference(found, path[0]) if _is_users(found) else None
        value = self._adjoint.resolve_external_reference(node.id)
        if value is None and hasattr(builtins, node.id):
            return None
        if value is None:
            return f"wp.{node.id}" if node.id in context.builtin_functions else None
        if value is wp and path and not _is_users(getattr(wp, path[0], None)):
            self._note(context.builtin_functions.get(path[-1]))
            return ".".join(["wp", *path])
        name = node.id
        while path and hasattr(value, path[0]):
            value = getattr(value, name := path.pop(0))
        if value is wp or value is wp.static:
            return ".".join(["wp", *["static"] * (value is wp.static), *path])
        return ".".join([self._reference(value, name), *path])

    def _reference(self, value: Any, wish: str) -> str:
        self._note(value)
        try:
            text = self._module.named(value, wish)
        except Unspellable as kind:
            if callable(value) and wish in context.builtin_functions:
                return f"wp.{wish}"
            self._program.unspelled.append(
                f"{self._place()}: '{wish}' holds a {kind}, which a case cannot"
            )
            return wish
        self._callees[text] = value
        return text

    def _note(self, builtin: Any) -> None:
        if not isinstance(builtin, context.Function) or not builtin.is_builtin():
            return
        name = builtin.key
        self._program.has_tiles |= "tile" in name or name == "block_dim"
        if not _FLAT.fullmatch(name) and not all(
            each.is_differentiable for each in builtin.overloads
        ):
            line = f"{self._place()}: Warp has no adjoint for wp.{name}"
            self._program.no_adjoint.append(line)


class _Project:
    def __init__(self, kernel: Any) -> None:
        name = kernel.adj.fun_name
        self.program = Program(name)
        self.modules: list[_Module] = []
        self._known: dict[int, _Module] = {}

        main = _Module(self, name, [kernel.adj])
        options = kernel.module.options
        chosen = {n: options[n] for n in _MODULE_OPTIONS if options.get(n) is not None}
        main.say(f"wp.set_module_options({chosen!r})")
        if getattr(wp.config, "enable_vector_component_overwrites", False):
            main.say("wp.config.enable_vector_component_overwrites = True")
        own = [
            f"{option}={kernel.options[option]!r}"
            for option in _KERNEL_OPTIONS
            if kernel.options.get(option) is not None
        ]
        decorator = f"wp.kernel({', '.join(own)})" if own else "wp.kernel"
        main.define(kernel.adj, name, decorator, {})

        self.program.has_backward = (options | kernel.options)["enable_backward"]
        self.program.params = {"source": main.text(), "name": main.file, "kernel": name}
        if others := self.modules[1:]:
            self.program.params |= {
                "modules": [f"{m.dotted}={m.text()}" for m in others],
                "files": [f"{m.dotted}={_as_module(m.file)}" for m in others],
            }

    def module_of(self, value: Any) -> _Module:
        if id(value) not in self._known:
            is_struct = isinstance(value, codegen.Struct)
            self._write_struct(value) if is_struct else self._write_function(value)
        return self._known[id(value)]

    def _write_struct(self, struct: Any) -> None:
        name = re.sub(r"\W", "_", struct.cls.__name__)
        while any(module.name == name for module in self.modules):
            name += "_"
        module = self._known[id(struct)] = _Module(self, name, [])
        module.page.put(2, 0, "@wp.struct")
        module.page.put(3, 0, f"class {name}:{'' if struct.vars else ' pass'}")
        for label, var in struct.vars.items():
            module.page.put(4, 1, f"{label}: {module.expression(var.type)}")

    def _write_function(self, function: Any) -> None:
        overloads = _overloads(function)
        customs = [
            (mark, custom)
            for each in overloads
            for mark, custom in (
                ("func_grad", each.custom_grad_func),
                ("func_replay", each.custom_replay_func),
            )
            if custom is not None
        ]
        name = function.adj.fun_name
        adjoints = [each.adj for each in (*overloads, *(c for _, c in customs))]
        module = self._known[id(function)] = _Module(self, name, adjoints)
        for each in overloads:
            decorator = "wp.func"
            if each.native_snippet is not None:
                snippets = each.native_snippet, each.adj_native_snippet
                decorator = f"wp.func_native{(*snippets, each.replay_snippet)!r}"
            module.define(each.adj, name, decorator, each.defaults)
        for mark, custom in customs:
            adjoint = custom.adj
            own = module.fresh(adjoint.fun_name)
            module.define(adjoint, own, f"wp.{mark}({name})", {})
            line = adjoint.fun_lineno + adjoint.tree.body[0].lineno - 1
            self.program.custom.append(
                f"{short(adjoint.filename)}:{line}: the gradient of '{name}' comes from "
                f"this wp.{mark}"
            )


def _as_module(file: str) -> str:
    """The name __init__.py would make a package of it."""
    return re.sub(r"/?__init__\.py$", "/__init__", file)


def program_of(kernel: Any) -> Program:
    """Raises Unspellable if a parameter's type is."""
    return _Project(kernel).program
