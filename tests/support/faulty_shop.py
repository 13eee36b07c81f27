"""A few pages of search, refine and keep, into which faults can be injected. The server knows what really happened."""

import threading
import time
from contextlib import contextmanager
from urllib.parse import parse_qs, urlencode

from support.pages import redirect, serve

# Title, wood, price. Neither sorting nor filtering alone brings the right one to the top.
STOCK = [
    ("Harbour Stool", "Pine", 64),
    ("Meadow Stool", "Oak", 88),
    ("Pebble Stool", "Pine", 19),
    ("Juniper Stool", "Oak", 37),
    ("Lantern Stool", "Oak", 52),
    ("Quarry Bench", "Oak", 12),
]
CHEAPEST_OAK_STOOL = "Juniper Stool"

RESTLESS = """<p id=clock></p><div class=advert><a id=offer href=/offer></a></div><script>setInterval(() => {
  clock.textContent = new Date().toISOString().slice(11, 23);
  offer.textContent = 'Offer ' + Math.random() }, 400)</script>"""
OVERLAY = """<div role=dialog aria-modal=true style="position:fixed;inset:0;background:#fff;z-index:9">
<p>Join our club!</p>{}</div>"""
ITEM_SCRIPTS = {
    "overlay": OVERLAY.format('<button onclick="this.parentNode.remove()">No thanks</button>'),
    "lasting overlay": OVERLAY.format(""),
    "dead button": "<script>keep.onsubmit = () => false</script>",
    "swallowed click": "<script>let clicks = 0; keep.onsubmit = () => clicks++ > 0</script>",
    "stale element": """<script>addEventListener('pointermove', () => {
        keep.replaceWith(keep.cloneNode(true)); fetch('/redrawn') },
        {once: true, capture: true})</script>""",
    "frozen page": "<script>keep.onsubmit = () => { for (;;); }</script>",
}


class FaultyShop:
    def __init__(self, faults):
        self.faults = set(faults)
        self.cart = []
        self.released = threading.Event()
        self.before_answer = {}
        """By path, what to call once before a request is answered. A POST has had its effect by then."""

    def page(self, title, body):
        return f"""<!doctype html><title>{title}</title><header><a href=/>Home</a>
        <a href=/cart>Cart ({len(self.cart)})</a>
        <form action=/find role=search><input type=search name=q aria-label=Search><button>Search</button></form>
        </header><main><h1>{title}</h1>{body}</main>{RESTLESS}"""

    def rows(self, hit):
        rows = [row for row in STOCK if hit.query.get("q", "").lower().rstrip("s") in row[0].lower()]
        if "wood" in hit.query and "ignored filter" not in self.faults:
            rows = [row for row in rows if row[1] == hit.query["wood"]]
        if self.sorted(hit):
            rows.sort(key=lambda row: row[2])
        return "".join(
            f"<li class=result><h3><a href=/item?n={STOCK.index(row)}>{row[0]}</a></h3><p>${row[2]}.00</p></li>"
            for row in rows
        )

    def sorted(self, hit):
        return hit.query.get("by") == "cheap" and "ignored sort" not in self.faults

    def find(self, hit):
        query = hit.query
        kept = {} if "controls reset each other" in self.faults else query
        for_filter = {"q": query.get("q", "")} | ({} if "filter resets sort" in self.faults else kept)
        for_sort = {"q": query.get("q", "")} | ({} if "sort resets filter" in self.faults else kept)
        chosen = None if "ignored filter" in self.faults else query.get("wood")
        boxes = "".join(
            f"""<label><input type=checkbox {"checked" * (wood == chosen)}
            onchange="location = '/find?{urlencode(for_filter | {"wood": wood})}'">{wood}</label>"""
            for wood in ("Pine", "Oak")
        )
        hidden = "".join(f'<input type=hidden name={k} value="{v}">' for k, v in for_sort.items() if k != "by")
        controls = f"""<fieldset><legend>Wood</legend>{boxes}</fieldset><form action=/find>{hidden}
        <label>Sort by <select name=by onchange=form.submit()><option value=any>Featured
        <option value=cheap {"selected" * self.sorted(hit)}>Price: low to high</select></label></form>"""
        if "slow list" in self.faults:
            fill = "fetch('/rows' + location.search).then(r => r.text()).then(t => list.innerHTML = t)"
            return self.page("Results", f"{controls}<ul id=list></ul><script>{fill}</script>")
        return self.page("Results", f"{controls}<ul>{self.rows(hit)}</ul>")

    def slow_rows(self, hit):
        time.sleep(0.5)
        return self.rows(hit)

    def item(self, hit):
        if "redirect loop" in self.faults:
            return redirect(f"/item?n={hit.query['n']}")
        if "silent server" in self.faults:
            self.released.wait()
        if "login wall" in self.faults:
            return redirect(f"/login?n={hit.query['n']}")
        title, wood, price = STOCK[int(hit.query["n"])]
        said = {"yes": "Added to your cart.", "no": "Sorry, this could not be added to your cart."}
        notice = f"<p role=alert>{said[hit.query['added']]}</p>" if "added" in hit.query else ""
        form = f"""<form id=keep method=post action=/keep><input type=hidden name=n value={hit.query["n"]}>
        <button>Add to cart</button></form>"""
        extras = "".join(ITEM_SCRIPTS.get(fault, "") for fault in self.faults)
        return self.page(title, f"{notice}<p>${price}.00</p><p>Wood: {wood}</p>{form}{extras}")

    def login(self, hit):
        if "login wall" not in self.faults:
            return redirect(f"/item?n={hit.query['n']}")
        fields = "<label>Email <input name=email></label><label>Password <input type=password name=word></label>"
        # Stands in for the person who signs in while the run waits.
        person = "setInterval(() => fetch('/person').then(r => r.ok && location.reload()), 1500)"
        return self.page(
            "Sign in", f"<form method=post>{fields}<button>Sign in</button></form><script>{person}</script>"
        )

    def keep(self, hit):
        number = int(parse_qs(hit.body.decode())["n"][0])
        if "refused in words" in self.faults:
            return redirect(f"/item?n={number}&added=no")
        if "500 before keeping" not in self.faults:
            self.cart.append(STOCK[number][0])
        if self.faults & {"500 before keeping", "500 after keeping"}:
            return 500, {}, "<h1>Server error</h1>"
        return redirect(f"/item?n={number}&added=yes")

    def routed(self, answer):
        def route(hit):
            if "one 500" in self.faults and hit.path == "/item":
                self.faults.remove("one 500")
                return 500, {}, "<h1>Server error</h1>"
            reply = answer(hit)
            self.before_answer.pop(hit.path, lambda: None)()
            return reply

        return route


@contextmanager
def faulty_shop(*faults):
    site = FaultyShop(faults)
    answers = {
        "/": lambda hit: site.page("Seats and such", "<p>Welcome.</p>"),
        "/cart": lambda hit: site.page("Your cart", "".join(f"<p>{title}</p>" for title in site.cart)),
        "/find": site.find,
        "/rows": site.slow_rows,
        "/item": site.item,
        "/login": site.login,
        "/person": lambda hit: (404 if "login wall" in site.faults else 200, {}, ""),
        "/keep": site.keep,
    }
    with serve({path: site.routed(answer) for path, answer in answers.items()}) as served:
        site.url, site.served = served.url, served
        try:
            yield site
        finally:
            site.released.set()
