"""Object storage on 127.0.0.1: moto, gcp-storage-emulator, and a server that misbehaves on request.

    with moto_bucket() as bucket:       # or gcs_bucket(), or faulty_bucket("s3")
        root = bucket.upload(folder)    # "s3://data/NAME"

Inside the block stoker reaches that server and nothing else, with made-up credentials and no metadata look-ups.
"""

import logging
import os
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pytest
from support.fault_server import FaultServer
from support.pipelines import environment
from support.waiting import DEADLINE, wait_until

from stoker._storage import remote
from stoker._storage.remote import retries, s3, threads

BUCKET = "data"
KEY_ID, SECRET, TOKEN = "AKIAMADEUP0123456789", "made-up/secret+0123456789", "made-up-session-token"
NOWHERE = "http://127.0.0.1:0"  # no server can listen there
PATIENT = retries.Timeouts(8 * DEADLINE, 8 * DEADLINE)  # a slow answer is not asked for again within DEADLINE


class Bucket(NamedTuple):
    url: str
    put: object  # put(key, data)
    server: object = None

    def upload(self, folder):
        folder = Path(folder)
        for path in folder.rglob("*"):
            if path.is_file():
                self.put(path.relative_to(folder.parent).as_posix(), path.read_bytes())
        return f"{self.url}/{folder.name}"


@contextmanager
def network_settings(**variables):
    """Replaces every cloud setting in the environment. A value of None unsets a variable."""
    cloudy = ("AWS_", "GOOGLE_", "DALI_GCS_", "DALI_S3_", "CLOUDSDK_", "STORAGE_EMULATOR_", "API_ENDPOINT_")
    unset = {name: None for name in os.environ if name.startswith(cloudy) or name.lower().endswith("_proxy")}
    ours = {
        "AWS_ENDPOINT_URL": NOWHERE,
        "AWS_ACCESS_KEY_ID": KEY_ID,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "BOTO_CONFIG": os.devnull,
        "DALI_GCS_ENDPOINT_URL": NOWHERE,
        "DALI_GCS_ANONYMOUS": "1",
        "DALI_GCS_REQUEST_TIMEOUT_SEC": PATIENT.total,
        "NO_GCE_CHECK": "true",
    }
    with environment(**unset | ours | variables), mock.patch.object(s3, "_TIMEOUTS", PATIENT):
        remote.forget_services()
        try:
            yield
        finally:
            # A prefetched request that outlived the block would read the settings of the machine, or of the next test.
            wait_until(lambda: not threads._pool.unfinished)
            remote.forget_services()


@contextmanager
def moto_bucket():
    server = pytest.importorskip("moto.server").ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    from moto.core import DEFAULT_ACCOUNT_ID
    from moto.s3.models import s3_backends

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server.start()
    backend = s3_backends[DEFAULT_ACCOUNT_ID]["aws"]
    try:
        with network_settings(AWS_ENDPOINT_URL=f"http://127.0.0.1:{server.get_host_and_port()[1]}"):
            backend.create_bucket(BUCKET, "us-east-1")
            yield Bucket(f"s3://{BUCKET}", lambda key, data: backend.put_object(BUCKET, key, data))
    finally:
        server.stop()
        backend.reset()


@contextmanager
def gcs_bucket():
    emulator = pytest.importorskip("gcp_storage_emulator.server")
    from gcp_storage_emulator.handlers import objects

    server = emulator.create_server("127.0.0.1", 0, in_memory=True, default_bucket=BUCKET)
    server.start()
    endpoint, storage = f"http://127.0.0.1:{server._api._httpd.server_address[1]}", server._storage
    # Its uploads cannot be empty, and each would rewrite the list of all objects.
    storage._write_config_to_file = lambda: None

    def put(key, data):
        resource = objects._make_object_resource(endpoint, BUCKET, key, "application/octet-stream", str(len(data)))
        storage.create_file(BUCKET, key, data, objects._checksums(data, resource))

    try:
        with network_settings(DALI_GCS_ENDPOINT_URL=endpoint):
            yield Bucket(f"gs://{BUCKET}", put)
    finally:
        server.stop()


@contextmanager
def faulty_bucket(scheme, certificate=None, **variables):
    """Its `server` is a FaultServer. `variables` are added to the environment."""
    pytest.importorskip("botocore" if scheme == "s3" else "google.cloud.storage")
    with FaultServer(BUCKET, certificate) as server:
        endpoint = {"AWS_ENDPOINT_URL" if scheme == "s3" else "DALI_GCS_ENDPOINT_URL": server.url}
        with network_settings(**endpoint | variables):
            try:
                yield Bucket(f"{scheme}://{BUCKET}", server.objects.__setitem__, server)
            finally:
                server.closing.set()  # ends the stalls
