"""Times a peer for `adjudge bench`, on request. docs/workers.md has the framing.

A request is [module, op, folder]. The folder holds the inputs and the seed as .npy files, and the
module's `measure(op, arrays)` returns the peer's name and its time in seconds.
"""

import importlib
import json
import socket
import struct
from pathlib import Path

FRAME = struct.Struct("<4sQQ")


def answer(module: str, op: str, folder: str) -> dict[str, object]:
    try:
        import numpy as np

        arrays = {file.stem: np.load(file) for file in Path(folder).glob("*.npy")}
        name, seconds = importlib.import_module(module).measure(op, arrays)
    except Exception as error:  # noqa: BLE001 A missing package is the usual one.
        return {"error": f"{type(error).__name__}: {error}"}
    return {"name": name, "seconds": seconds}


def main() -> None:
    with socket.socket(fileno=3) as parent, parent.makefile("rb") as requests:
        while frame := requests.read(FRAME.size):
            magic, length, _ = FRAME.unpack(frame)
            reply = json.dumps(answer(*json.loads(requests.read(length)))).encode()
            parent.sendall(FRAME.pack(magic, len(reply), 0) + reply)


if __name__ == "__main__":
    main()
