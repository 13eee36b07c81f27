"""A Ray of one node, on loopback."""

import os
import secrets
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from asusual.core.utils.ports import free_port
from asusual.core.utils.telemetry import OPT_OUT_VARIABLES
from asusual.tools.embedder import model_cache_dir

START_WAIT_S = 180
# For the cluster and for whoever joins it.
LOOPBACK = OPT_OUT_VARIABLES | {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # or Ray swaps 127.0.0.1 for the machine's outward address
    "RAY_USAGE_STATS_REPORT_URL": "nowhere",  # a head reports that its reporting is off; this is no URL, so it cannot
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
}


@contextmanager
def local_ray(**variables):
    # Short, because Ray keeps sockets in it.
    with tempfile.TemporaryDirectory(prefix="ray", dir="/tmp", ignore_cleanup_errors=True) as name:
        folder, port = Path(name), free_port()
        # Even with usage reporting off, a head asks the clouds' metadata addresses who hosts it, unless this exists.
        (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        kept = {f"XDG_{kind.upper()}_HOME": str(Path.home() / f".{kind}") for kind in ("cache", "config")}
        kept["FASTEMBED_CACHE_PATH"] = str(model_cache_dir())
        command = [
            *(Path(sys.executable).with_name("ray"), "start", "--head", "--block", "--disable-usage-stats"),
            *("--node-ip-address=127.0.0.1", f"--port={port}", "--include-dashboard=false", "--num-cpus=2"),
            *("--num-gpus=0", "--object-store-memory=100000000", f"--temp-dir={folder}"),
            *("--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"),
            f"--ray-client-server-port={free_port()}",
        ]
        environment = kept | os.environ | LOOPBACK | variables | {"HOME": name, "TMPDIR": name, "PYTHONUNBUFFERED": "1"}
        with (folder / "said").open("w") as said:
            head = psutil.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=said, stderr=said)
        try:
            deadline = time.monotonic() + START_WAIT_S
            while "Ray runtime started" not in (folder / "said").read_text():
                assert head.poll() is None and time.monotonic() < deadline, (folder / "said").read_text()
                time.sleep(0.1)
            yield f"127.0.0.1:{port}"
        finally:
            with suppress(psutil.NoSuchProcess):
                started = [head, *head.children(recursive=True)]
                for process in started:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
            head.wait()
