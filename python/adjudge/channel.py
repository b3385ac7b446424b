"""Messages to and from the adjudge program. docs/workers.md has the format."""

from __future__ import annotations

import json
import socket
import struct
from typing import Any

Json = dict[str, Any]

DESCRIPTOR = 3
_MAGIC = b"ADJ1"
_START = struct.Struct("<4sQQ")


class Refusal(Exception):
    """Ends a request with an error of one of the protocol's kinds, and no traceback."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class Declined(Refusal):
    """The implementation does not offer this case, in so many words."""

    def __init__(self, reason: str) -> None:
        super().__init__("unsupported", reason)


class CannotJudge(Refusal):
    """The case is beyond adjudge, so the run must not pass without it."""

    def __init__(self, reason: str) -> None:
        super().__init__("cannot_judge", reason)


class Channel:
    def __init__(self, descriptor: int = DESCRIPTOR) -> None:
        self._socket = socket.socket(fileno=descriptor)

    def close(self) -> None:
        self._socket.close()

    def receive(self) -> tuple[Json, bytearray]:
        """Raises EOFError once adjudge has gone."""
        _, header_size, payload_size = _START.unpack(self._read(_START.size))
        return json.loads(self._read(header_size)), self._read(payload_size)

    def send(self, header: Json, payload: bytes | bytearray = b"") -> None:
        # A path or a message may hold lone surrogates, which JSON cannot.
        text = json.dumps(header, ensure_ascii=False).encode(errors="replace")
        self._socket.sendall(
            _START.pack(_MAGIC, len(text), len(payload)) + text + payload
        )

    def call(
        self, what: str, payload: bytes = b"", /, **fields: Any
    ) -> tuple[Json, bytearray]:
        """Asks adjudge for something in the course of a request."""
        self.send({"call": what, **fields}, payload)
        header, answer = self.receive()
        if "error" in header:
            raise Refusal(header["error"]["kind"], header["error"]["message"])
        return header, answer

    def _read(self, size: int) -> bytearray:
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            got = self._socket.recv_into(rest)
            if got == 0:
                raise EOFError
            rest = rest[got:]
        return data
