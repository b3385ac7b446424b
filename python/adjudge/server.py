"""The adjudge program, as a child of this process. It holds the judge and the emulator."""

from __future__ import annotations

import os
import socket
import subprocess
import threading
from collections.abc import Callable, Mapping
from typing import Any

from adjudge.channel import DESCRIPTOR, Channel, Json, Refusal
from adjudge.installation import environment, program

Message = tuple[Json, bytes | bytearray]
Handler = Callable[[Json, bytearray], Message]


class Server:
    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            # A shell moves the socket, since code that runs between fork and exec can deadlock.
            self._process = subprocess.Popen(
                [
                    "/bin/sh",
                    "-c",
                    f'exec "$0" serve {DESCRIPTOR}<&0 </dev/null',
                    program(),
                ],
                stdin=theirs.fileno(),
                env=environment(),
                start_new_session=True,
            )
        self._channel = Channel(ours.detach())
        self.is_open = True

    def call(
        self,
        what: str,
        payload: bytes | bytearray = b"",
        handlers: Mapping[str, Handler] | None = None,
        /,
        **fields: Any,
    ) -> tuple[Json, bytearray]:
        """`handlers` answer what adjudge asks meanwhile, and may make calls of their own.

        Raises Refusal for adjudge's errors. Any other exception ends the server.
        """
        try:
            self._channel.send({"call": what, **fields}, payload)
            header, body = self._channel.receive()
            while "call" in header:
                self._channel.send(*(handlers or {})[header["call"]](header, body))
                header, body = self._channel.receive()
        except (EOFError, ConnectionError) as error:
            self.close()
            raise RuntimeError(
                f"{program()} ended unexpectedly, with status {self._process.returncode}"
            ) from error
        except BaseException:
            self.close()
            raise
        if "error" in header:
            raise Refusal(header["error"]["kind"], header["error"]["message"])
        return header, body

    def close(self) -> None:
        self.is_open = False
        self._channel.close()
        self._process.kill()
        self._process.wait()


_servers: dict[tuple[int, int], Server] = {}


def server() -> Server:
    """That of this process and thread, which starts when it is first needed."""
    key = os.getpid(), threading.get_ident()
    if key not in _servers or not _servers[key].is_open:
        _servers[key] = Server()
    return _servers[key]
