"""A site on which an order needs approval, and workers that take their request as a script."""

from contextlib import contextmanager
from itertools import count
from pathlib import Path

from asusual import Agent

from support.pages import serve
from support.scripted_roles import ROLES

ORDER = "click Place order"
_homes = count()


@contextmanager
def checkout_site():
    """`on_order` is called once an order is taken, before the browser is answered."""

    def page(step):
        form = f"<form method=post action=/order?step={step + 1}><button>Place order</button></form>"
        return f"<title>Counter</title><h1>Counter {step}</h1><p>Total: $12.00</p>{form}"

    def order(hit):
        site.on_order()
        return 303, {"Location": f"/?step={hit.query['step']}"}, ""

    with serve({"/": lambda hit: page(int(hit.query.get("step", 0))), "/order": order}) as site:
        site.on_order = lambda: None
        yield site


def worker(engine="servers", **settings):
    """On servers, each has a home folder of its own, as on another machine."""
    home = {"home": Path(f"worker-{next(_homes)}").absolute()} if engine == "servers" else {}
    return Agent(**{"allowed_sites": ["127.0.0.1"], **ROLES, **home, **settings})
