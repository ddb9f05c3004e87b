"""The second suite, for frameworks too heavy for the first. It runs only when named: see scripts/test-frameworks."""

import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec
from pathlib import Path

import pytest

import stoker

_HERE = Path(__file__).parent


def pytest_ignore_collect(collection_path, config):
    named = (Path(config.invocation_params.dir, argument.partition("::")[0]).resolve() for argument in config.args)
    return None if any(path.is_relative_to(_HERE.resolve()) for path in named) else True


@pytest.fixture(scope="session")
def ray_cluster(tmp_path_factory):
    """A Ray instance that talks only to 127.0.0.1. Any HTTP request for another host comes to a proxy here instead."""
    if find_spec("ray") is None:
        pytest.skip("needs Ray")
    requests = []

    class Proxy(BaseHTTPRequestHandler):
        def log_request(self, code="-", size="-"):
            requests.append(self.requestline)

    # Even with usage statistics off, Ray asks cloud metadata servers where it is, unless it finds this file.
    home = tmp_path_factory.mktemp("ray-home")
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    with HTTPServer(("127.0.0.1", 0), Proxy) as proxy, pytest.MonkeyPatch.context() as patch:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        proxies = dict.fromkeys(("http_proxy", "https_proxy"), f"http://127.0.0.1:{proxy.server_port}")
        for name, value in (proxies | {"no_proxy": "127.0.0.1,localhost"}).items():
            patch.setenv(name, value)
            patch.setenv(name.upper(), value)
        patch.setenv("HOME", str(home))
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # loopback only, on Linux too; read on import
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("PYTHONPATH", os.pathsep.join([str(Path(stoker.__file__).parents[1]), str(_HERE.parent)]))
        import ray

        assert not ray._private.ray_constants.ENABLE_RAY_CLUSTER, "Ray was imported before this fixture"
        context = ray.init(
            "local",
            num_cpus=4,
            num_gpus=0,
            resources={"TPU": 0},
            object_store_memory=300 << 20,
            include_dashboard=False,
            _node_ip_address="127.0.0.1",
        )
        try:
            assert context.address_info["gcs_address"].startswith("127.0.0.1:")
            patch.setenv("RAY_ADDRESS", context.address_info["gcs_address"])  # for the docs' programs
            yield ray
        finally:
            ray.shutdown()
            proxy.shutdown()
    assert requests == []
