"""Serves a folder as an S3 bucket on 127.0.0.1, and holds back every answer: slow_s3.py FOLDER MILLISECONDS.

It prints its port, and runs until its input closes. It checks nothing, so as to take little CPU time from the client.
"""

import asyncio
import os
import re
import sys
from pathlib import Path
from urllib.parse import parse_qsl, unquote
from xml.sax.saxutils import escape

BUCKET = "bucket"
_RANGE = re.compile(rb"\nrange: bytes=(\d+)-(\d+)", re.IGNORECASE)
_HEAD = b'HTTP/1.1 %s\r\nETag: "1"\r\nLast-Modified: Wed, 01 Jan 2025 00:00:00 GMT\r\nContent-Length: %d\r\n\r\n'


def point_at(url: str) -> None:
    """Sends this process's s3:// paths to `url` and nowhere else, with made-up credentials."""
    for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
        del os.environ[name]
    os.environ.update(AWS_ENDPOINT_URL=url, AWS_ACCESS_KEY_ID="made-up", AWS_SECRET_ACCESS_KEY="made-up")
    os.environ.update(AWS_EC2_METADATA_DISABLED="true", AWS_CONFIG_FILE=os.devnull)


class Connection(asyncio.Protocol):
    def __init__(self, objects: dict[str, memoryview], delay: float) -> None:
        self.objects, self.delay, self.received = objects, delay, b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = transport

    def data_received(self, data: bytes) -> None:
        self.received += data
        if self.received.endswith(b"\r\n\r\n"):
            asyncio.get_running_loop().call_later(self.delay, self.answer, self.received)
            self.received = b""

    def answer(self, request: bytes) -> None:
        method, target, _ = request.split(b" ", 2)
        key, _, query = target.decode().removeprefix(f"/{BUCKET}/").partition("?")
        body = self.listing(dict(parse_qsl(query))) if query else self.objects.get(unquote(key))
        status = b"200 OK"
        if body is None:
            status, body = b"404 Not Found", b""
        elif wanted := _RANGE.search(request):
            first, size = int(wanted[1]), len(body)
            body = body[first : int(wanted[2]) + 1]
            status = b"206 Partial Content\r\nContent-Range: bytes %d-%d/%d" % (first, first + len(body) - 1, size)
        if not self.transport.is_closing():
            self.transport.write(b"".join([_HEAD % (status, len(body)), b"" if method == b"HEAD" else body]))

    def listing(self, asked: dict[str, str]) -> bytes:
        cut = re.compile(re.escape(asked.get("prefix", "")) + ("[^/]*/?" if "delimiter" in asked else ".*")).match
        names = {match[0] for key in self.objects if (match := cut(key))}
        forms = ("<Contents><Key>{}</Key></Contents>", "<CommonPrefixes><Prefix>{}</Prefix></CommonPrefixes>")
        entries = "".join(forms[name.endswith("/")].format(escape(name)) for name in names)
        return f"<ListBucketResult>{entries}</ListBucketResult>".encode()


async def serve(folder: Path, delay: float) -> None:
    files = (path for path in folder.rglob("*") if path.is_file())
    objects = {path.relative_to(folder).as_posix(): memoryview(path.read_bytes()) for path in files}
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: Connection(objects, delay), "127.0.0.1", 0, backlog=4096)
    print(server.sockets[0].getsockname()[1], flush=True)
    await loop.run_in_executor(None, os.read, 0, 1)


if __name__ == "__main__":
    asyncio.run(serve(Path(sys.argv[1]), float(sys.argv[2]) / 1e3))
