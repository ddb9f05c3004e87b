"""Faults, settings and the number of requests, against a server that records them."""

import ctypes
import gzip
import json
import re
import socket
import subprocess
import sys
import threading
import traceback
from unittest import mock

import numpy as np
import pytest
from support import records
from support.buckets import KEY_ID, NOWHERE, PATIENT, SECRET, TOKEN, faulty_bucket, network_settings
from support.fault_server import self_signed_certificate
from support.pipelines import environment, run

import stoker
from stoker import _native, _storage, fn
from stoker._storage.remote import gcs, locate, retries, s3
from stoker._storage.remote.download import Download
from stoker.errors import SampleError, StokerError

both_schemes = pytest.mark.parametrize("scheme", ["s3", "gs"])


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch, tmp_path):
    monkeypatch.setenv("STOKER_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(s3, "_SECONDS_FOR_FIRST_ANSWER", 0.5)
    monkeypatch.setattr(retries, "_FIRST_PAUSE", 0.005)


def give_up_soon(bucket):
    """On answers that are errors. A slow one is still awaited."""
    locate(bucket.url)[0].timeouts = PATIENT._replace(total=0.1)


def read(count=1, batches=1, **arguments):
    files = run(lambda api: api.fn.readers.file(**arguments)[0], batch_size=count, batches=batches)[0]
    return [file.tobytes() for file in files.samples]


def read_one(bucket):
    bucket.put("a.jpg", b"content")
    return read(files=[f"{bucket.url}/a.jpg"])[0]


def download(bucket, offsets, sizes):
    job = Download(_storage.from_paths(["shard"], bucket.url), bucket.url, np.zeros(len(sizes), int), offsets, sizes)
    fetched = job.run(threading.Event.wait, _native.Arena(0, 0))
    spans = zip(fetched.addresses.tolist(), fetched.sizes.tolist(), strict=True)
    return fetched.causes or [ctypes.string_at(*span) for span in spans]


@both_schemes
def test_with_one_request_in_ten_failing_an_epoch_gives_each_sample_once(scheme):
    faults = [503, "cut", "stall", 500, "hang up", 429, "stall midway"]
    short_stalls = PATIENT._replace(longest_stall=2)
    with (
        faulty_bucket(scheme, DALI_GCS_REQUEST_TIMEOUT_SEC=0) as bucket,
        mock.patch.object(gcs, "_LONGEST_TIMEOUTS", short_stalls),
        mock.patch.multiple(s3, _TIMEOUTS=short_stalls, _SECONDS_FOR_FIRST_ANSWER=PATIENT.total),
    ):
        samples = [b"%d " % i * 50 for i in range(200)]
        for i, sample in enumerate(samples):
            bucket.put(f"set/{i % 20}/{i}.jpg", sample)
        bucket.server.fault = lambda request: None if request.number % 10 else faults[request.number // 10 % 7]
        assert sorted(read(20, 10, file_root=f"{bucket.url}/set", random_shuffle=True)) == sorted(samples)
        assert len(bucket.server.requests) >= 245


@both_schemes
def test_folder_markers_and_doubled_slashes(scheme):
    with faulty_bucket(scheme) as bucket:
        for key in ["set/", "set/a/", "set/b/", "set/b/x.jpg/", "set/b//1.jpg", "set/b/1.jpg", "set//2.jpg"]:
            bucket.put(key, key.encode())
        with pytest.warns(UserWarning, match="whose folder has no name"):
            files, labels = run(lambda api: api.fn.readers.file(file_root=f"{bucket.url}/set"), batch_size=3)
        assert [file.tobytes() for file in files.samples] == [b"set/b//1.jpg", b"set/b/1.jpg", b"set/b//1.jpg"]
        assert np.ravel(labels.samples).tolist() == [1, 1, 1]


@both_schemes
def test_listings_are_paged(scheme):
    with faulty_bucket(scheme) as bucket:
        bucket.server.objects.update({f"{i}.npy": b"" for i in range(2500)})
        assert (len(_storage.find_files(bucket.url, "*.npy")), len(bucket.server.requests)) == (2500, 3)


@both_schemes
@pytest.mark.parametrize("fault", [None, "no ranges"])
def test_neighbouring_ranges_are_one_request(scheme, fault):
    data = np.random.default_rng(0).bytes(500_000)
    offsets, sizes = np.array([400_000, 1500, 0, 1500, 3000, 499_999]), np.array([9, 1000, 1000, 10, 0, 1])
    with faulty_bucket(scheme) as bucket:
        bucket.put("shard", data)
        bucket.server.fault = lambda request: fault
        assert download(bucket, offsets, sizes) == [
            data[offset : offset + size] for offset, size in zip(offsets, sizes, strict=True)
        ]
        asked = {request.headers["Range"] for request in bucket.server.requests}
        assert asked == {"bytes=0-2999", "bytes=400000-400008", "bytes=499999-499999"}


@both_schemes
def test_ranges_outside_the_object_name_it_and_their_offset(scheme):
    with faulty_bucket(scheme) as bucket:
        bucket.put("shard", bytes(100))
        causes = download(bucket, np.array([0, 95, 10**7, -4, 5, 7]), np.array([9, 6, 1, 2, -1, 2**63 - 1]))
        assert sorted(causes) == [1, 2, 3, 4, 5]
        assert "data/shard' ends early, so the 6 bytes at offset 95" in causes[1]


@both_schemes
def test_requests_of_several_batches_are_in_flight_together_with_one_thread(scheme):
    with faulty_bucket(scheme) as bucket:
        bucket.server.objects.update({f"{i}.jpg": b"1" for i in range(200)})
        waiting, enough = set(), threading.Event()

        def hold(request):
            waiting.add(request.key)
            if len(waiting) >= 32:
                enough.set()
            return None if enough.wait(30) else 403

        bucket.server.fault = hold
        reader = stoker.pipeline_def(lambda: fn.readers.file(file_root=bucket.url, files=[*bucket.server.objects]))
        with reader(batch_size=16, num_threads=1, device_id=None) as pipe:
            assert len(pipe.run()[0]) == 16


def test_closing_a_pipeline_does_not_wait_for_the_network():
    with faulty_bucket("gs", DALI_GCS_REQUEST_TIMEOUT_SEC=0) as bucket:
        stalled = threading.Event()
        bucket.server.fault = lambda request: stalled.set() or "stall"
        reader = stoker.pipeline_def(lambda: fn.readers.file(files=[f"{bucket.url}/a"]))
        with reader(batch_size=1, num_threads=1, device_id=None) as pipe:
            pipe.schedule_run()
            assert stalled.wait(60)


@both_schemes
def test_a_dead_endpoint_is_an_error_of_the_run_and_not_of_its_samples(scheme):
    pytest.importorskip("botocore" if scheme == "s3" else "google.cloud.storage")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://user:{KEY_ID}@127.0.0.1:{deaf.getsockname()[1]}"
        with network_settings(AWS_ENDPOINT_URL=url, DALI_GCS_ENDPOINT_URL=url, DALI_GCS_REQUEST_TIMEOUT_SEC=1):
            for arguments in ({}, {"files": ["a", "b"]}):
                with pytest.raises(RuntimeError, match=r"at http://127\.0\.0\.1:\d+ failed.*refused") as caught:
                    read(2, file_root=f"{scheme}://data", **arguments)
                assert not isinstance(caught.value, SampleError)


def test_on_error_skips_a_missing_object_but_not_a_forbidden_bucket():
    with faulty_bucket("s3") as bucket:
        bucket.put("good", b"1")

        def graph(api):
            return api.fn.readers.file(file_root=bucket.url, files=["gone", "good"])

        assert np.ravel(run(graph, batch_size=2, on_error="skip")[1].samples).tolist() == [1]
        bucket.server.fault = lambda request: 403
        with pytest.raises(RuntimeError, match=r"cannot read .*: access is denied"):
            run(graph, batch_size=2, on_error="skip")


def test_requests_go_through_a_proxy():
    with faulty_bucket("s3") as bucket, environment(AWS_ENDPOINT_URL=NOWHERE, http_proxy=bucket.server.url):
        assert read_one(bucket) == b"content"


@both_schemes
@pytest.mark.parametrize("fault", [400, 401, 403, 500, "cut"])
@pytest.mark.parametrize("on_error", ["skip", "replace"])
def test_one_object_that_is_refused_or_always_fails_is_an_error_of_the_run(scheme, fault, on_error):
    with faulty_bucket(scheme) as bucket:
        give_up_soon(bucket)
        bucket.server.objects.update(good=b"1", bad=b"22")
        bucket.server.fault = lambda request: fault if request.key == "bad" else None
        with pytest.raises(StokerError, match=r"data/bad': (access is denied|.* attempt)") as caught:
            run(
                lambda api: api.fn.readers.file(file_root=bucket.url, files=["good", "bad"]),
                batch_size=2,
                on_error=on_error,
            )
        assert not isinstance(caught.value, SampleError)


@pytest.mark.parametrize("fault", [400, 403, 503, "cut"])
def test_credentials_are_sent_but_never_shown(fault, capfd):
    with faulty_bucket("s3", AWS_SESSION_TOKEN=TOKEN, AWS_DEFAULT_REGION="eu-west-3") as bucket:
        bucket.server.fault = lambda request: fault
        give_up_soon(bucket)
        with pytest.raises(RuntimeError, match=r"a\.jpg") as caught:
            read_one(bucket)
        for request in bucket.server.requests:
            assert re.search(f"Credential={KEY_ID}/[0-9]+/eu-west-3/s3/", request.headers["Authorization"])
            assert request.headers["x-amz-security-token"] == TOKEN
    shown = "".join([*traceback.format_exception(caught.value), *capfd.readouterr()])
    assert not any(secret in shown for secret in (KEY_ID, SECRET, TOKEN, "Signature"))


def test_credentials_in_a_path_are_refused_and_not_shown():
    with network_settings(), pytest.raises(ValueError, match="come from the environment") as caught:
        read(file_root=f"s3://{KEY_ID}:{SECRET}@data/set")
    assert KEY_ID not in str(caught.value)


def test_s3_credentials_may_come_from_a_profile_or_be_absent(tmp_path):
    (tmp_path / "credentials").write_text("[work]\naws_access_key_id=FROMPROFILE\naws_secret_access_key=x\n")
    unset = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}
    with faulty_bucket(
        "s3", **unset, AWS_SHARED_CREDENTIALS_FILE=tmp_path / "credentials", AWS_PROFILE="work"
    ) as bucket:
        assert read_one(bucket) == b"content"
        assert "FROMPROFILE" in bucket.server.requests[0].headers["Authorization"]
    with faulty_bucket("s3", **unset) as bucket:
        assert read_one(bucket) == b"content"
        assert "Authorization" not in bucket.server.requests[0].headers


def test_a_bucket_is_followed_to_its_region():
    with faulty_bucket("s3", AWS_REGION="us-west-1", AWS_DEFAULT_REGION="us-west-2") as bucket:
        bucket.server.region = "ap-south-1"
        assert read_one(bucket) == b"content"
        assert "/us-west-1/" in bucket.server.requests[0].headers["Authorization"]
        assert is_next_read_native(bucket)


@pytest.mark.parametrize(
    ("variables", "config", "address"),
    [
        ({"AWS_ENDPOINT_URL": None}, "", "https://data.s3.eu-west-1.amazonaws.com"),
        ({"AWS_ENDPOINT_URL": None}, "s3 =\n addressing_style = path", "https://s3.eu-west-1.amazonaws.com/data"),
        ({"AWS_ENDPOINT_URL": None}, "endpoint_url = http://own.test", "http://own.test/data"),
        ({"AWS_ENDPOINT_URL": "wild.test"}, "s3 =\n addressing_style = virtual", "https://data.wild.test"),
        ({"AWS_ENDPOINT_URL": "http://minio.test:9000/"}, "", "http://minio.test:9000/data"),
        ({"AWS_ENDPOINT_URL_S3": "http://127.0.0.1:9"}, "", "http://127.0.0.1:9/data"),
    ],
)
def test_s3_addresses(monkeypatch, tmp_path, variables, config, address):
    pytest.importorskip("botocore")
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("no request is made"))
    (tmp_path / "config").write_text(f"[default]\n{config}\n")
    with network_settings(AWS_REGION="eu-west-1", AWS_CONFIG_FILE=tmp_path / "config", **variables):
        assert s3.S3().address("data") == address


def test_the_endpoint_of_a_profile_gets_every_request(monkeypatch, tmp_path):
    def only_loopback(host, *more, look_up=socket.getaddrinfo, **named):
        assert host == "127.0.0.1"
        return look_up(host, *more, **named)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    with faulty_bucket("s3", AWS_ENDPOINT_URL=None, AWS_CONFIG_FILE=tmp_path / "config", AWS_PROFILE="own") as bucket:
        (tmp_path / "config").write_text(f"[profile own]\nendpoint_url = {bucket.server.url}\n")
        assert (read_one(bucket), read(file_root=bucket.url)) == (b"content", [b"content"])
        assert bucket.server.requests[0].headers["User-Agent"] == "stoker"


@pytest.mark.parametrize("status", [400, 403])
def test_a_rewritten_credentials_file_is_read_again(tmp_path, status):
    file, unset = tmp_path / "credentials", {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}
    with faulty_bucket("s3", **unset, AWS_SHARED_CREDENTIALS_FILE=file) as bucket:
        for key in ("FIRST", "SECOND", "THIRD"):
            file.write_text(f"[default]\naws_access_key_id={key}\naws_secret_access_key=x\n")
            bucket.server.fault = lambda request, key=key: None if key in request.headers["Authorization"] else status
            assert read_one(bucket) == b"content"
        assert is_next_read_native(bucket)


def is_next_read_native(bucket):
    bucket.put("next", b"1")
    read(files=[f"{bucket.url}/next"])
    return {request.headers["User-Agent"] for request in bucket.server.requests if request.key == "next"} == {"stoker"}


def shard_of(images):
    return records.tar_bytes({f"{i}.jpg": image for i, image in enumerate(images)})


@both_schemes
@pytest.mark.filterwarnings("ignore:.*expanded into")
@pytest.mark.parametrize("times", [1, 2])
def test_a_shard_with_a_content_encoding_is_read_whole(scheme, times):
    images = [b"%d " % i * 20_000 for i in range(20)]
    with faulty_bucket(scheme) as bucket:
        shard = gzip.compress(shard_of(images))
        bucket.put("shard", gzip.compress(shard) if times == 2 else shard)
        bucket.server.gzip_encoded.add("shard")
        assert [
            sample[0] for sample in records.read_all("webdataset", paths=f"{bucket.url}/shard", ext="jpg")
        ] == images


@pytest.mark.parametrize("checksums", [0, 1])
def test_cloud_storage_files_and_lists_that_were_compressed_in_upload(checksums):
    with faulty_bucket("gs", DALI_GCS_VERIFY_CHECKSUMS=checksums) as bucket:
        bucket.server.objects.update({"a.jpg": gzip.compress(b"content"), "list": gzip.compress(b"a.jpg 0\n" * 3)})
        bucket.server.gzip_encoded.update(bucket.server.objects)
        assert read(3, file_list=f"{bucket.url}/list") == [b"content"] * 3


@both_schemes
def test_a_shard_that_is_replaced_during_a_run_is_an_error_of_the_run(scheme):
    with faulty_bucket(scheme) as bucket:
        bucket.put("shard", shard_of([b"old"] * 4))
        reader = stoker.pipeline_def(lambda: fn.readers.webdataset(paths=f"{bucket.url}/shard", ext="jpg"))
        with reader(batch_size=2, num_threads=1, device_id=None, on_error="skip") as pipe:
            assert pipe.run()[0].at(0).tobytes() == b"old"
            bucket.put("shard", shard_of([b"new"] * 4))
            with pytest.raises(StokerError, match="shard': it changed while it was being read"):
                for _ in range(10):
                    assert pipe.run()[0].at(0).tobytes() == b"old"
            assert not pipe.errors


def test_a_page_that_is_no_listing_is_not_an_empty_one():
    with faulty_bucket("s3") as bucket:
        bucket.server.fault = lambda request: "web page"
        with pytest.raises(RuntimeError, match="not an S3 listing"):
            read(file_root=bucket.url)


@both_schemes
def test_settings_are_read_once(scheme):
    with faulty_bucket(scheme) as bucket:
        read_one(bucket)
        with environment(AWS_ENDPOINT_URL=NOWHERE, DALI_GCS_ENDPOINT_URL=NOWHERE):
            assert read_one(bucket) == b"content"


@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
def test_certificates_are_verified_unless_that_is_turned_off(tmp_path):
    pytest.importorskip("cryptography")
    certificate = self_signed_certificate(tmp_path)
    for scheme, remedy in [("s3", "DALI_S3_NO_VERIFY_SSL"), ("gs", "SSL_CERT_FILE")]:
        with faulty_bucket(scheme, certificate, DALI_S3_NO_VERIFY_SSL=int(scheme == "gs")) as bucket:
            with pytest.raises(RuntimeError, match=f"not trusted.*{remedy}"):
                read_one(bucket)
            assert not bucket.server.requests
    for variables in ({"DALI_S3_NO_VERIFY_SSL": 1}, {"AWS_CA_BUNDLE": certificate}):
        with faulty_bucket("s3", certificate, **variables) as bucket:
            assert (read_one(bucket), read(file_root=bucket.url)) == (b"content", [b"content"])
            assert bucket.server.requests[0].headers["User-Agent"] == "stoker"
    with faulty_bucket("s3", self_signed_certificate(tmp_path, "127.0.0.2"), AWS_CA_BUNDLE=certificate) as bucket:
        with pytest.raises(RuntimeError, match=r"not trusted.*mismatch"):
            read_one(bucket)
        assert not bucket.server.requests


def test_gcs_uses_default_credentials_unless_it_is_anonymous(tmp_path):
    pytest.importorskip("google.auth")
    rsa = pytest.importorskip("cryptography.hazmat.primitives.asymmetric.rsa")
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    key = rsa.generate_private_key(65537, 2048).private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    account = tmp_path / "account.json"
    for anonymous, header in [(0, "Bearer made-up-token-1"), (1, None)]:
        with faulty_bucket("gs", DALI_GCS_ANONYMOUS=anonymous, GOOGLE_APPLICATION_CREDENTIALS=account) as bucket:
            if not anonymous:
                with pytest.raises(RuntimeError, match="DALI_GCS_ANONYMOUS=1"):
                    read_one(bucket)
            fields = {"type": "service_account", "client_email": "a@b.test", "project_id": "made-up"}
            account.write_text(json.dumps({**fields, "private_key": key.decode(), "token_uri": bucket.server.url}))
            assert (read_one(bucket), read(file_root=bucket.url)) == (b"content", [b"content"])
            assert {request.headers["Authorization"] for request in bucket.server.requests} == {header}
            if not anonymous:  # a token may be revoked before it expires
                bucket.server.fault = lambda request, old=header: (
                    401 if request.headers["Authorization"] == old else None
                )
                assert read_one(bucket) == b"content"
                assert bucket.server.tokens == 2


def test_gcs_checksums_are_verified_on_request():
    pytest.importorskip("google_crc32c")
    with faulty_bucket("gs") as bucket:
        bucket.server.fault = lambda request: "flip a bit"
        assert read_one(bucket) == b"contenu"
    with faulty_bucket("gs", DALI_GCS_VERIFY_CHECKSUMS=1) as bucket:
        bucket.server.fault = lambda request: None if request.number else "flip a bit"
        assert read_one(bucket) == b"content"
        bucket.server.fault = lambda request: "flip a bit"
        with pytest.raises(SampleError, match=r"a\.jpg.*CRC32C"):
            read_one(bucket)
        bucket.put("list.txt", b"a.jpg 0\n" * 20_000)
        with pytest.raises(RuntimeError, match=r"list\.txt.*CRC32C"):
            read(file_list=f"{bucket.url}/list.txt")


def test_the_gcs_timeout_bounds_a_stall():
    with faulty_bucket("gs", DALI_GCS_REQUEST_TIMEOUT_SEC=1) as bucket:
        bucket.server.fault = lambda request: "stall"
        with pytest.raises(RuntimeError, match=r"4 attempt.*nothing came for 1 s"):
            read_one(bucket)


@both_schemes
def test_an_object_that_changes_under_an_open_file_is_noticed(scheme):
    with faulty_bucket(scheme) as bucket:
        bucket.put("shard", bytes(200_000))
        with _storage.open_binary(f"{bucket.url}/shard") as file, pytest.raises(StokerError, match="changed while"):
            bucket.put("shard", b"1" * 200_000)
            file.read()


@both_schemes
def test_ordinary_reads_are_native(scheme):
    with faulty_bucket(scheme) as bucket:
        assert read_one(bucket) == read_one(bucket) == b"content"
        assert {request.headers["User-Agent"] for request in bucket.server.requests} == {"stoker"}


def test_signatures_are_the_ones_that_botocore_makes():
    with faulty_bucket("s3", AWS_SESSION_TOKEN=TOKEN) as bucket:
        from botocore import auth, awsrequest, credentials

        bucket.put("a b/ü+~*=//c.jpg", b"1")
        read(file_root=bucket.url)
        signer = auth.S3SigV4Auth(credentials.Credentials(KEY_ID, SECRET, TOKEN), "s3", "us-east-1")
        native = [request for request in bucket.server.requests if request.headers["User-Agent"] == "stoker"]
        assert native
        for _, _, headers, target in native:
            names, signature = re.search("SignedHeaders=(.*), Signature=(.*)", headers["Authorization"]).groups()
            request = awsrequest.AWSRequest(
                "GET", bucket.server.url + target, {n: headers[n] for n in names.split(";")}
            )
            request.context["timestamp"] = headers["x-amz-date"]
            assert signature == signer.signature(
                signer.string_to_sign(request, signer.canonical_request(request)), request
            )


def test_a_program_ends_while_its_requests_are_stalled():
    program = """
import stoker
pipe = stoker.pipeline_def(lambda: stoker.fn.readers.file(files=["gs://data/a"]))(batch_size=1, device_id=None)
pipe.schedule_run()
input()
"""
    with faulty_bucket("gs", DALI_GCS_REQUEST_TIMEOUT_SEC=0) as bucket:
        stalled = threading.Event()
        bucket.server.fault = lambda request: stalled.set() or "stall"
        with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stderr=subprocess.PIPE) as child:
            assert stalled.wait(60)
            assert (child.communicate(b"\n", timeout=60)[1], child.returncode) == (b"", 0)
