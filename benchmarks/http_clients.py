"""Compares stoker's HTTP client with libcurl and awscrt, over HTTPS from nginx on 127.0.0.1.

Each takes the native client's place, so all send the same signed requests. For each it gives the CPU time of a request
with nothing decoded, the part of that with the GIL held, and the train job's rate as a share of that from disk. nginx
takes CPU time too, so "by CPU" is the share that a host would keep if it were short of cores and the server elsewhere.
It needs nginx, openssl, a C compiler, libcurl's headers, pycurl and awscrt.
"""

import ctypes
import mmap
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any

import harness
import jobs
import numpy as np
import slow_s3
from harness import Result

_ROOM = 1 << 26  # for the answers to one call
_CALLS_KEPT = 32  # a batch is copied out long before so many more have been made
_NGINX = """
daemon off; master_process off; pid {work}/pid; events {{ worker_connections 4096; }}
http {{ access_log off; keepalive_requests 100000000; server {{
    listen 127.0.0.1:{port} ssl backlog=4096; ssl_certificate {work}/server.pem; ssl_certificate_key {work}/server.key;
    ssl_protocols TLSv1.3; ssl_conf_command Ciphersuites TLS_AES_128_GCM_SHA256;
    location /{bucket}/ {{ alias {folder}/; }}
}} }}
"""


class Library:
    """Stands in for _native.HttpClient. Each thread keeps its own connections."""

    def __init__(self, *_: Any) -> None:
        self.authority, self.own, self.kept = os.environ["AWS_CA_BUNDLE"], threading.local(), deque(maxlen=_CALLS_KEPT)

    def get(self, host: str, port: int, addresses: Any, requests: list[str], table: np.ndarray, *_: Any) -> None:
        from stoker import _native

        heads = [(lines[0].split()[1], lines[1:-2]) for lines in (request.split("\r\n") for request in requests)]
        self.kept.append(bodies := [b"".join(chunks) for chunks in self.fetch(host, port, heads)])
        table["data"], table["size"] = list(map(_native.address_of, bodies)), list(map(len, bodies))


class Pycurl(Library):
    def fetch(self, host: str, port: int, heads: list[tuple[str, list[str]]]) -> list[list[bytes]]:
        import pycurl

        if not hasattr(self.own, "multi"):
            self.own.multi, self.own.handles = pycurl.CurlMulti(), [pycurl.Curl() for _ in range(64)]
            self.own.multi.setopt(pycurl.M_MAXCONNECTS, 64)
            for easy in self.own.handles:
                easy.setopt(pycurl.CAINFO, self.authority)
                easy.setopt(pycurl.BUFFERSIZE, 1 << 17)
        multi, bodies = self.own.multi, [[] for _ in heads]
        for easy, (target, lines), chunks in zip(self.own.handles, heads, bodies, strict=False):
            easy.setopt(pycurl.URL, f"https://{host}:{port}{target}")
            easy.setopt(pycurl.HTTPHEADER, lines)
            easy.setopt(pycurl.WRITEFUNCTION, chunks.append)
            multi.add_handle(easy)
        while multi.perform()[1]:
            multi.select(0.05)
        assert not multi.info_read()[2]
        for easy in self.own.handles[: len(heads)]:
            multi.remove_handle(easy)
        return bodies


class Awscrt(Library):
    def fetch(self, host: str, port: int, heads: list[tuple[str, list[str]]]) -> list[list[bytes]]:
        from awscrt import http, io

        if not hasattr(self.own, "connections"):
            options = io.TlsContextOptions()
            options.override_default_trust_store_from_path(ca_filepath=self.authority)
            tls = io.ClientTlsContext(options).new_connection_options()
            tls.set_server_name(host)
            opening = [http.HttpClientConnection.new(host, port, tls_connection_options=tls) for _ in range(64)]
            self.own.connections = [future.result() for future in opening]
        streams, bodies = [], [[] for _ in heads]
        for connection, (target, lines), chunks in zip(self.own.connections, heads, bodies, strict=False):
            request = http.HttpRequest("GET", target, http.HttpHeaders([tuple(line.split(": ", 1)) for line in lines]))
            streams.append(connection.request(request, on_body=lambda chunk, add=chunks.append, **_: add(chunk)))
            streams[-1].activate()
        assert all(stream.completion_future.result() == 200 for stream in streams)
        return bodies


class Libcurl(Library):
    def __init__(self, *_: Any) -> None:
        super().__init__()
        self.get_all = helper(os.path.dirname(self.authority)).get_all
        self.rooms = cycle(
            [np.frombuffer(mmap.mmap(-1, _ROOM, mmap.MAP_PRIVATE), np.uint8) for _ in range(_CALLS_KEPT)]
        )

    def get(self, host: str, port: int, addresses: Any, requests: list[str], table: np.ndarray, *_: Any) -> None:
        table["data"] = next(self.rooms).ctypes.data + np.arange(len(table)) * (_ROOM // 64)
        text, origin = ctypes.create_string_buffer("".join(requests).encode()), f"https://{host}:{port}".encode()
        whole = self.get_all(origin, self.authority.encode(), text, ctypes.c_void_p(table.ctypes.data), len(table))
        assert whole == len(table)


CLIENTS = {"disk": None, "stoker": None, "libcurl": Libcurl, "pycurl": Pycurl, "awscrt": Awscrt}


def helper(work: str) -> Any:
    library = ctypes.CDLL(f"{work}/helper.so")
    library.stop_ticks.restype = ctypes.c_double
    return library


@contextmanager
def serving(folder: Path, work: Path) -> Iterator[None]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    certify = "openssl req -x509 -newkey rsa:2048 -nodes -keyout server.key -out server.pem -subj /CN=127.0.0.1"
    subprocess.run(
        [*certify.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=work, check=True, capture_output=True
    )
    (work / "nginx.conf").write_text(_NGINX.format(work=work, port=port, bucket=slow_s3.BUCKET, folder=folder))
    with subprocess.Popen(["nginx", "-e", "stderr", "-c", work / "nginx.conf"]) as server:
        slow_s3.point_at(f"https://127.0.0.1:{port}")
        os.environ["AWS_CA_BUNDLE"] = str(work / "server.pem")
        try:
            yield
        finally:
            server.terminate()


def time_client(
    started: float,
    threads: int,
    client: str,
    folder: str,
    files: list[str],
    work: str,
    batch: int,
    seconds: float,
    device: str,
) -> Result:
    import stoker

    stoker._native.HttpClient = CLIENTS[client] or stoker._native.HttpClient
    root = folder if client == "disk" else f"s3://{slow_s3.BUCKET}"

    def read(library: Any, **more: Any) -> list[Any]:
        return library.fn.readers.file(file_root=root, files=files, **more)

    sizes = {"batch_size": batch, "num_threads": threads}
    with stoker.pipeline_def(lambda: read(stoker))(device_id=None, **sizes) as pipe:
        for _ in range(12):
            pipe.run()
        helper(work).start_ticks()
        cpu, batches = time.process_time(), 40
        for _ in range(batches):
            pipe.run()
        request = (time.process_time() - cpu) / (batches * batch) * 1e6
        reading = {"request_us": request, "gil_us": request * helper(work).stop_ticks()}
    with jobs.pipeline("stoker", "train", device, read, **sizes) as pipe:
        rounds = harness.PIPELINE_ROUND[device]
        return reading | harness.measure(pipe.run, started, batch, seconds, rounds)


def main() -> None:
    parser = harness.common_parser(__doc__, seconds=3)
    parser.add_argument("--rounds", type=harness.positive(int), default=3, help="turns that each client has")
    options = parser.parse_args()
    folder, results = options.folder.resolve(), {client: [] for client in CLIENTS}
    sizes = {file: os.path.getsize(file) for file in harness.list_images(folder)["files"]}
    sizes = {os.path.relpath(file, folder): size for file, size in sizes.items() if size <= _ROOM // 64}
    print(f"{len(sizes)} files of {statistics.mean(sizes.values()) / 1e3:.0f} kB on average")
    with tempfile.TemporaryDirectory() as name, serving(folder, work := Path(name)):
        source = Path(__file__).with_suffix(".c")
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-lcurl", "-o", work / "helper.so"], check=True)
        shared = {"folder": str(folder), "files": list(sizes), "work": name}
        shared |= {"batch": options.batch, "seconds": options.seconds, "device": options.device}
        for client in [*CLIENTS] * options.rounds:
            results[client].append(harness.in_own_process(time_client, options.threads, client=client, **shared))
            print(client, results[client][-1], file=sys.stderr)
            if "failed" in results[client][-1]:
                raise SystemExit(f"{client}: {results[client][-1]['failed']}")
    keys = ("request_us", "gil_us", "images_per_second", "cpu_ms_per_image")
    medians = {
        client: [statistics.median(run[key] for run in runs) for key in keys] for client, runs in results.items()
    }
    *_, disk_rate, disk_cpu = medians["disk"]
    for client, (request, gil, rate, cpu) in medians.items():
        print(
            f"{client:8} {request:4.0f} us a file, {gil:4.0f} with the GIL; "
            f"train {rate:6.0f}/s, {rate / disk_rate:.2f} of disk, {disk_cpu / cpu:.2f} by CPU"
        )


if __name__ == "__main__":
    main()
