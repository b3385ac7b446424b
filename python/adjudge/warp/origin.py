"""Ties the text that Warp is given to the lines of the user's files."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

# As Warp writes a place in a module that Library has made, in a message and in generated code.
_PLACE = re.compile(r"[^\s\"']*adjudge_[0-9a-f]{12}\.py:(\d+)")
_DIRECTIVE = re.compile(r'#line (\d+) "[^\n]*adjudge_[0-9a-f]{12}\.py"')


def _statements(top: ast.AST) -> Iterator[ast.stmt]:
    return (node for node in ast.walk(top) if isinstance(node, ast.stmt))


def _spelled(file: str) -> str:
    """As it can stand in a #line directive."""
    return re.sub(r'["\\\x00-\x1f]', "_", file)


@dataclass(frozen=True)
class Origin:
    places: tuple[tuple[str, int], ...]  # For each line of the text, from the first.

    @staticmethod
    def of(text: str, placed: list[tuple[str, ast.stmt]]) -> Origin:
        """`text` is these statements written out. They still have their files' line numbers."""
        starts = {
            new.lineno: (file, getattr(old, "lineno", 1))
            for written, (file, top) in zip(ast.parse(text).body, placed, strict=True)
            for new, old in zip(_statements(written), _statements(top), strict=True)
        }
        places = [(placed[0][0], 1)]
        for line in range(text.count("\n"), 0, -1):
            places.append(starts.get(line, places[-1]))
        return Origin(tuple(reversed(places)))

    def _place(self, match: re.Match[str]) -> tuple[str, int]:
        return self.places[min(int(match[1]), len(self.places)) - 1]

    def in_message(self, message: str) -> str:
        return _PLACE.sub(lambda match: "{}:{}".format(*self._place(match)), message)

    def leading(self, finding: str) -> str:
        """A checker starts with the innermost place, which is mostly in one of Warp's headers.

        It names a file without its folder.
        """
        full = {
            f"{_spelled(file).rpartition('/')[2]}:{line}": f"{file}:{line}"
            for file, line in self.places
        }
        names = "|".join(re.escape(place) for place in full)
        own = re.search(rf"(?<![\w.])({names})(?!\d)", finding)
        if own is None or own.start() == 0:
            return finding
        return f"{full[own[0]]}, in {finding}"

    def in_code(self, code: str) -> str:
        def directive(match: re.Match[str]) -> str:
            file, line = self._place(match)
            return f'#line {line} "{_spelled(file)}"'

        return _DIRECTIVE.sub(directive, code)
