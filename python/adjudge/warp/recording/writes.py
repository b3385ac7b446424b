"""Which arrays a kernel may write, by their names in it and in what it calls. It errs towards yes.

Memory does not show it, since a store may leave the same bits.
"""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Callable

_KEEPS_OR_WRITES = re.compile(r"store|atomic|scatter|where|select|copy|view|address")
_TESTS = (ast.If, ast.While, ast.Compare, ast.BoolOp, ast.UnaryOp)

# The parameters of each overload of a function in Python, by the text that calls it.
Parameters = Callable[[str], list[list[str]] | None]


class Writes:
    def __init__(self) -> None:
        # The fewest indices that a name is read with. Too few give a view, and 0 is for any write.
        self._indices: dict[str, int] = {}
        self._passed_as: defaultdict[str, set[str]] = defaultdict(set)
        self.takes_references = False

    def may_write(self, name: str, ndim: int) -> bool:
        """`name` is a parameter's, or a field's own."""
        names, pending = {name}, [name]
        while pending:
            fresh = self._passed_as.get(pending.pop(), set()) - names
            names |= fresh
            pending += fresh
        return self.takes_references or any(
            self._indices.get(each, ndim) < ndim for each in names
        )

    def add(self, body: list[ast.stmt], parameters_of: Parameters) -> None:
        parents = {
            child: node
            for statement in body
            for node in ast.walk(statement)
            for child in ast.iter_child_nodes(node)
        }
        for node, parent in parents.items():
            if not isinstance(node, (ast.Name, ast.Attribute)):
                continue
            name = node.id if isinstance(node, ast.Name) else node.attr
            self.takes_references |= name == "address_of"
            if isinstance(parent, ast.keyword):
                parent = parents[parent]
            if isinstance(parent, ast.Subscript) and parent.value is node:
                self._limit(name, _indices_of(parent, parents))
            elif isinstance(parent, ast.Call) and parent.func is not node:
                self._pass(name, node, parent, parameters_of)
            elif isinstance(parent, ast.Attribute):
                if parent.attr == "ptr":
                    self._limit(name, 0)
            elif not isinstance(parent, _TESTS) and isinstance(node.ctx, ast.Load):
                self._limit(name, 0)

    def _limit(self, name: str, indices: int) -> None:
        self._indices[name] = min(indices, self._indices.get(name, indices))

    def _pass(
        self, name: str, node: ast.AST, call: ast.Call, parameters_of: Parameters
    ) -> None:
        callee = ast.unparse(call.func)
        if (overloads := parameters_of(callee)) is None:
            is_builtin = callee == "len" or re.fullmatch(r"wp\.\w+", callee)
            if not is_builtin or _KEEPS_OR_WRITES.search(callee):
                self._limit(name, 0)
        elif node in call.args:
            at = call.args.index(node)
            for labels in overloads:
                self._passed_as[name].update(labels[at : at + 1])
        else:
            self._passed_as[name].update(k.arg for k in call.keywords if k.arg)


def _indices_of(subscript: ast.Subscript, parents: dict[ast.AST, ast.AST]) -> int:
    indices: list[ast.expr] = []
    node: ast.AST = subscript
    while isinstance(node, (ast.Subscript, ast.Attribute)):
        if isinstance(node.ctx, ast.Store):
            return 0
        if isinstance(node, ast.Subscript):
            indices += getattr(node.slice, "elts", [node.slice])
        if getattr(parents[node], "value", None) is not node:
            break
        node = parents[node]
    return 0 if any(isinstance(i, ast.Slice) for i in indices) else len(indices)
