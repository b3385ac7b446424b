"""Ties the text that Warp is given to the lines of the user's file."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

# As Warp writes a place in a module that Library has made, in a message and in generated code.
_PLACE = re.compile(r"[^\s\"']*adjudge_[0-9a-f]{12}\.py:(\d+)")
_DIRECTIVE = re.compile(r'#line (\d+) "[^\n]*adjudge_[0-9a-f]{12}\.py"')


def _statements(block: Iterable[ast.AST]) -> Iterator[ast.stmt]:
    for top in block:
        yield from (node for node in ast.walk(top) if isinstance(node, ast.stmt))


@dataclass(frozen=True)
class Origin:
    file: str
    lines: tuple[int, ...]  # For each line of the text, from the first.

    @staticmethod
    def of(file: str, text: str, block: list[ast.stmt]) -> Origin:
        """`text` is `block` written out, whose statements still have the file's line numbers."""
        written = _statements(ast.parse(text).body)
        starts = {
            new.lineno: getattr(old, "lineno", 1)
            for new, old in zip(written, _statements(block), strict=True)
        }
        lines = [1]
        for line in range(text.count("\n"), 0, -1):
            lines.append(starts.get(line, lines[-1]))
        return Origin(file, tuple(reversed(lines)))

    def _line(self, match: re.Match[str]) -> int:
        return self.lines[min(int(match[1]), len(self.lines)) - 1]

    def in_message(self, message: str) -> str:
        return _PLACE.sub(lambda match: f"{self.file}:{self._line(match)}", message)

    def leading(self, finding: str) -> str:
        """A checker starts with the innermost place, which is mostly in one of Warp's headers."""
        name = re.escape(self._spelled.rpartition("/")[2])
        own = re.search(rf"(?<![\w.]){name}:(\d+)", finding)
        if own is None or own.start() == 0:
            return finding
        return f"{self.file}:{own[1]}, in {finding}"

    @property
    def _spelled(self) -> str:
        """The file's name as it can stand in a #line directive."""
        return re.sub(r'["\\\x00-\x1f]', "_", self.file)

    def in_code(self, code: str) -> str:
        return _DIRECTIVE.sub(
            lambda match: f'#line {self._line(match)} "{self._spelled}"', code
        )
