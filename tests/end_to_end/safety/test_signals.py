import os
import signal
import sys
import tempfile
import threading
from pathlib import Path

import psutil
import pytest

from support.faulty_shop import STOCK, faulty_shop
from support.processes import EXIT_WAIT_S, browsers_of, start_cli, survivors

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_while_keeping_leaves_nothing_behind_and_resuming_does_not_keep_again(scripted, name):
    # Not under tmp_path: Chromium's socket needs a short path.
    with faulty_shop() as site, tempfile.TemporaryDirectory() as scratch:
        arrived = threading.Event()
        site.before_answer["/keep"] = lambda: (arrived.set(), site.released.wait())
        process = start_cli(
            "run", "click Add to cart; click Cart (", "--start-url", f"{site.url}/item?n=0", TMPDIR=scratch
        )
        try:
            assert arrived.wait(EXIT_WAIT_S)
            children = psutil.Process(process.pid).children(recursive=True)
            assert browsers_of(process.pid)
            # A terminal sends Ctrl-C to the whole group.
            (os.killpg if name == "SIGINT" else os.kill)(process.pid, getattr(signal, name))
            said = "".join(process.communicate(timeout=EXIT_WAIT_S))
        finally:
            process.kill()
        site.released.set()
        assert survivors(children) == []
        assert list(Path(scratch).iterdir()) == []
        assert process.returncode != 0 and "Traceback" not in said
        assert name == "SIGKILL" or "resume" in said

        [stopped] = scripted.runs()
        assert stopped.status == "failed"
        asked = scripted.resume(stopped.run_id)
        assert "go through" in asked.questions[0].text
        assert scripted.resume(stopped.run_id, "yes").status == "done"
    assert site.cart == [STOCK[0][0]]
