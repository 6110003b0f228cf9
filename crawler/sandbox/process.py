"""A child process that runs one of our modules, and talks over the socket that is its standard input."""

import asyncio
import os
import socket
import subprocess
import sys
from collections.abc import Collection
from typing import Any

from crawler.sandbox import frames

_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}  # Or numpy would start one for each core, in each child.


class Child:
    """Owns one child process and the socket to it."""

    def __init__(
        self, process: subprocess.Popen[bytes], reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self._process = process
        self._reader = reader
        self._writer = writer

    @classmethod
    async def start(cls, module: str, stdout: int = subprocess.DEVNULL, hidden: Collection[str] = ()) -> Child:
        """`hidden` are environment variables that it is not given."""
        shown = {name: value for name, value in os.environ.items() if name not in hidden}
        ours, theirs = socket.socketpair()
        ours.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 21)
        reader, writer = await asyncio.open_connection(sock=ours, limit=1 << 22)
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", module],
                stdin=theirs.fileno(),
                stdout=stdout,
                env=shown | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))} | _ONE_THREAD,
                process_group=0,  # Ctrl-C is for the parent, which stops its children in order.
            )
        return cls(process, reader, writer)

    def send(self, message: object, *bodies: bytes) -> None:
        """The `bodies` follow the message as they are, which spares two copies of each."""
        if not self._writer.is_closing():
            self._writer.writelines([frames.pack(message), *bodies])

    async def receive(self) -> Any:
        return await frames.receive(self._reader)

    def kill(self) -> None:
        self._writer.transport.abort()
        self._process.kill()
        self._process.wait()
