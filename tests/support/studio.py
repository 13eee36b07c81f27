"""LangGraph's development server, on the project's own `langgraph.json`."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from asusual.core.utils.ports import free_port

from support.paths import CHECKOUT


@contextmanager
def langgraph_dev(folder, **more):
    """Yields its URL. `more` is added to the configuration."""
    (folder / "langgraph.json").write_text(json.dumps(json.loads((CHECKOUT / "langgraph.json").read_text()) | more))
    (folder / ".env").write_text((CHECKOUT / ".env.example").read_text())
    port, log = free_port(), folder / "server.log"
    command = [Path(sys.executable).with_name("langgraph"), "dev", "--no-browser", "--no-reload", "--port", str(port)]
    with log.open("w") as output:
        server = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output, env=os.environ | {"NO_COLOR": "1"})
    try:
        url = f"http://127.0.0.1:{port}"
        while True:
            assert server.poll() is None, log.read_text()
            with suppress(httpx.TransportError):
                if httpx.get(f"{url}/ok", trust_env=False).is_success:
                    break
            time.sleep(0.3)
        yield url
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in (*psutil.Process(server.pid).children(recursive=True), server):
                process.kill()
        server.wait()
