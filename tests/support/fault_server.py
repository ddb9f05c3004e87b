"""A small server for S3's protocol and Cloud Storage's two, which fails when and how a test says."""

import base64
import datetime
import gzip
import ipaddress
import json
import re
import ssl
import threading
import zlib
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, quote_plus, unquote, urlsplit

PAGE_SIZE = 1000


class Request(NamedTuple):
    number: int
    key: str  # empty for a listing
    headers: object
    target: str


class FaultServer(ThreadingHTTPServer):
    """`fault(request)` gives None, a status, or the name of a fault:

    "stall", "stall midway", "cut", "hang up", "flip a bit", "no ranges" or "web page".
    """

    request_queue_size = 1024

    def __init__(self, bucket, certificate=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.bucket, self.objects, self.requests, self.region = bucket, {}, [], None
        self.fault = lambda request: None
        self.gzip_encoded, self.tokens = set(), 0  # keys with that Content-Encoding; access tokens given
        self.lock, self.closing = threading.Lock(), threading.Event()
        self.url = f"http{'s' * bool(certificate)}://127.0.0.1:{self.server_address[1]}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def handle(self):
        with suppress(OSError):  # the client gave up
            super().handle()

    def do_POST(self):
        """Google's token service."""
        self.rfile.read(int(self.headers["Content-Length"]))
        self.fault = None
        self.server.tokens += 1
        self.answer(
            200, json.dumps({"access_token": f"made-up-token-{self.server.tokens}", "expires_in": 3600}).encode()
        )

    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        asked, is_json = dict(parse_qsl(url.query)), url.path.startswith("/storage/v1/")
        key = unquote(re.sub(rf"^(/storage/v1/b/{server.bucket}/o|/{server.bucket})?/?", "", url.path))
        with server.lock:
            server.requests.append(request := Request(len(server.requests), key, self.headers, self.path))
        self.fault = server.fault(request)
        if self.fault in ("stall", "hang up"):
            self.close_connection = True
            server.closing.wait(None if self.fault == "stall" else 0)
        elif isinstance(self.fault, int):
            # S3 really does quote the request back.
            code = "ExpiredToken" if self.fault == 400 else "Refused"
            self.answer(self.fault, f"<Error><Code>{code}</Code><Message>{self.headers}</Message></Error>".encode())
        elif self.fault == "web page":
            self.answer(200, b"<html><body>Please log in</body></html>")
        elif server.region and f"/{server.region}/" not in self.headers["Authorization"]:
            self.answer(301, b"", {"x-amz-bucket-region": server.region})
        elif not key:
            self.list(asked, is_json)
        elif key not in server.objects:
            self.answer(404, b"<Error><Code>NoSuchKey</Code></Error>")
        else:
            data, is_gzip = server.objects[key], key in server.gzip_encoded
            version = str(zlib.crc32(data) + 1)
            if is_json and "alt" not in asked:
                found = {"size": str(len(data)), "generation": version} | (
                    {"contentEncoding": "gzip"} if is_gzip else {}
                )
                self.answer(200, json.dumps(found).encode())
            elif asked.get("ifGenerationMatch", self.headers.get("If-Match", version).strip('"')) != version:
                self.answer(412, b"<Error><Code>PreconditionFailed</Code></Error>")
            elif is_gzip and is_json and "gzip" not in self.headers.get("Accept-Encoding", ""):
                self.answer(200, gzip.decompress(data))  # as Cloud Storage does, whatever the range
            else:
                headers = {"ETag": f'"{version}"'} | ({"Content-Encoding": "gzip"} if is_gzip else {})
                self.send_object(data, headers, is_json)

    do_HEAD = do_GET

    def send_object(self, data, headers, with_checksum):
        headers["Last-Modified"] = "Wed, 01 Jan 2025 00:00:00 GMT"
        if with_checksum:
            import google_crc32c

            headers["x-goog-hash"] = "crc32c=" + base64.b64encode(google_crc32c.value(data).to_bytes(4)).decode()
        if self.fault == "flip a bit":
            data = data[:-1] + bytes([data[-1] ^ 1])
        if "Range" not in self.headers or self.fault == "no ranges":
            return self.answer(200, data, headers)
        first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
        if first >= len(data):
            return self.answer(416, b"")
        part = data[first : last + 1]
        return self.answer(206, part, headers | {"Content-Range": f"bytes {first}-{first + len(part) - 1}/{len(data)}"})

    def list(self, asked, is_json):
        prefix, start = asked.get("prefix", ""), int(asked.get("pageToken") or asked.get("continuation-token") or 0)
        cut = re.compile(re.escape(prefix) + ("[^/]*/?" if "delimiter" in asked else ".*"), re.DOTALL).match
        found = sorted({match[0] for key in self.server.objects if (match := cut(key))})
        page, token = found[start : start + PAGE_SIZE], str(start + PAGE_SIZE) * (start + PAGE_SIZE < len(found))
        folders = {name for name in page if "delimiter" in asked and name.endswith("/") and name != prefix}
        keys = [name for name in page if name not in folders]
        if is_json:
            text = json.dumps(
                {"items": [{"name": key} for key in keys], "prefixes": [*folders], "nextPageToken": token}
            )
        else:
            text = (
                f"<ListBucketResult><EncodingType>url</EncodingType><IsTruncated>{json.dumps(bool(token))}</IsTruncated>"
                + f"<NextContinuationToken>{token}</NextContinuationToken>"
                + "".join(f"<Contents><Key>{quote_plus(key)}</Key></Contents>" for key in keys)
                + "".join(f"<CommonPrefixes><Prefix>{quote_plus(name)}</Prefix></CommonPrefixes>" for name in folders)
                + "</ListBucketResult>"
            )
        self.answer(200, text.encode())

    def answer(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        is_cut = self.close_connection = self.fault in ("cut", "stall midway")
        if self.command != "HEAD":
            self.wfile.write(body[: len(body) // 2] if is_cut else body)
        if self.fault == "stall midway":
            self.server.closing.wait()


def self_signed_certificate(folder, address="127.0.0.1"):
    """Writes a certificate, with its key beside it."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, now, day = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC), datetime.timedelta(1)
    name = x509.Name.from_rfc4514_string("CN=stoker test")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))]), False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    (folder / "server.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    (folder / "server.pem").write_bytes(certificate.public_bytes(pem))
    return folder / "server.pem"
