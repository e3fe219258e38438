"""The port of an HTTPS server, which also answers whoever types its address with http://."""

import asyncio
import re
import socket
import threading
from contextlib import suppress

_TLS = b"\x16"  # the first byte of a handshake
_HOST = re.compile(rb"\r\nhost: *([\w.:\[\]-]+)\r\n", re.I)
_TARGET = re.compile(rb"\w+ (/[!-~]*) ")
_PATIENCE = 20  # seconds


async def _pass_on(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
    writer.close()


def _redirect(request: bytes) -> bytes:
    host, target = _HOST.search(request), _TARGET.match(request)
    if not host or not target:
        return b"HTTP/1.1 400 Bad Request\r\nconnection: close\r\n\r\nUse https://."
    return b"HTTP/1.1 307 Temporary Redirect\r\nlocation: https://%s%s\r\ncontent-length: 0\r\n\r\n" % (
        host[1],
        target[1],
    )


def open_doorway(listener: socket.socket, inner_port: int) -> None:
    """Pass encrypted connections on to the server at `inner_port` of this machine, in a thread of its own."""

    async def greet(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, EOFError, asyncio.TimeoutError, asyncio.LimitOverrunError):
            first = await asyncio.wait_for(reader.readexactly(1), _PATIENCE)
            if first == _TLS:
                inner_reader, inner_writer = await asyncio.open_connection("127.0.0.1", inner_port)
                inner_writer.write(first)
                await asyncio.gather(_pass_on(reader, inner_writer), _pass_on(inner_reader, writer))
            else:
                writer.write(_redirect(first + await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), _PATIENCE)))
        writer.close()

    async def serve() -> None:
        server = await asyncio.start_server(greet, sock=listener)
        await server.serve_forever()

    threading.Thread(target=asyncio.run, args=(serve(),), daemon=True).start()
