"""What the launchers share. Standard library only."""
import argparse
import os
import signal
import sqlite3
import sys
import threading
from contextlib import closing

HOSTS = ["127.0.0.1", "localhost", ".test"]  # an eval's browser knows each app as NAME.test


def port_asked(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--tethered", action="store_true", help="stop when stdin closes, as it does when the owner is killed")
    asked = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    if asked.tethered:
        threading.Thread(target=lambda: (os.read(0, 1), signal.raise_signal(signal.SIGTERM)), daemon=True).start()
    return asked.port


def reset_view(database):
    """A Django view that puts the SQLite file back as it is now."""
    from django.core.cache import cache
    from django.http import JsonResponse
    from django.views.decorators.csrf import csrf_exempt
    from django.views.decorators.http import require_POST
    seeded = sqlite3.connect(":memory:", check_same_thread=False)
    with closing(sqlite3.connect(database)) as live:
        live.backup(seeded)

    def reset(request):
        with closing(sqlite3.connect(database, timeout=20)) as live:
            seeded.backup(live)
        cache.clear()
        return JsonResponse({})
    return csrf_exempt(require_POST(reset))
