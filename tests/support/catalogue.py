"""A list of teas that any widget can drive. The server sorts and filters, so it knows what was really shown."""

import json
from contextlib import contextmanager
from urllib.parse import parse_qs

from support.pages import serve

COLUMNS = ("Name", "Origin", "Price", "Grams")
TEAS = [
    ("Misty Peak Oolong", "Taiwan", 18, 120),
    ("Amber Dusk Oolong", "China", 9, 80),
    ("Iron Valley Oolong", "Taiwan", 26, 50),
    ("Spring Rain Sencha", "Japan", 14, 100),
    ("Old Pier Oolong", "Taiwan", 12, 250),
    ("Pale Moon Sencha", "Japan", 31, 40),
    ("Red Cliff Oolong", "China", 22, 200),
    ("Low Tide Sencha", "China", 6, 150),
]
SCRIPT = """<script>
const state = Object.fromEntries(new URLSearchParams(location.search));
async function set(changes) {
  Object.assign(state, changes);
  list.innerHTML = await (await fetch('/rows?' + new URLSearchParams(state))).text();
}
</script>"""
SEARCH = '<form role=search><input type=search name=q aria-label="Search"></form>'


def sort(value, **more):
    return {"kind": "sort", "key": "sort", "value": value, **more}


def only(key, value, op="eq", **more):
    return {"kind": "filter", "key": key, "value": value, "op": op, **more}


def terminal_action(value):
    return {"kind": "terminal_action", "key": "action", "value": value}


def describe_run(result):
    steps = [f"{step.action.describe()}: {step.verdict.outcome}, {step.verdict.seen}" for step in result.steps]
    return "\n".join([f"{result.status} at {result.stage}: {result.reason}", *steps, *map(str, result.checks)])


class Catalogue:
    def __init__(self, controls, head, per_page, item):
        self.controls, self.head, self.per_page, self.item_body = controls, head, per_page, item
        self.shown, self.kept = [], []

    def matching(self, query):
        rows = [tea for tea in TEAS if query.get("q", "").lower() in tea[0].lower()]
        rows = [tea for tea in rows if tea[1] in query.get("origin", tea[1])]
        rows = [tea for tea in rows if float(query.get("min", 0)) <= tea[2] <= float(query.get("max", 99))]
        if by := query.get("by"):
            rows.sort(key=lambda tea: tea[COLUMNS.index(by.lstrip("-"))], reverse=by.startswith("-"))
        return rows

    def rows(self, hit):
        rows, start = self.matching(hit.query), int(hit.query.get("skip", 0))
        page = rows[start : start + self.per_page]
        self.shown = [tea[0] for tea in page]
        if not page:
            return "<p>No results.</p>"
        links = [f"<a href=/tea?n={TEAS.index(tea)}>{tea[0]}</a>" for tea in page]
        more = f"<a href=/?skip={start + self.per_page}>Next</a>" * (start + self.per_page < len(rows))
        if self.head is None:
            cards = (f"<li><h3>{link}</h3><p>${tea[2]}.00</p></li>" for link, tea in zip(links, page, strict=True))
            return f"<p>{len(rows)} teas</p><ul>{''.join(cards)}</ul>{more}"
        cells = (f"<tr><td>{a}<td>{t[1]}<td>{t[2]}<td>{t[3]}" for a, t in zip(links, page, strict=True))
        head = "".join(self.head(column, hit.query.get("by", "")) for column in COLUMNS)
        return f"<table><thead><tr>{head}</thead><tbody>{''.join(cells)}</table>{more}"

    def list(self, hit):
        controls = self.controls(hit.query) if callable(self.controls) else self.controls
        return f"<title>Tea room</title>{SCRIPT}{controls}<main><div id=list>{self.rows(hit)}</div></main>"

    def item(self, hit):
        name, origin, price, grams = TEAS[int(hit.query["n"])]
        facts = f"<p>${price}.00</p><dl><dt>Origin<dd>{origin}<dt>Grams<dd>{grams}</dl>"
        keep = f"const keep = where => fetch('/keep', {{method: 'POST', body: where + '=' + {json.dumps(name)}}})"
        return f"<title>{name}</title><script>{keep}</script><main><h1>{name}</h1>{facts}{self.item_body}</main>"

    def keep(self, hit):
        self.kept += [(where, names[0]) for where, names in parse_qs(hit.body.decode()).items()]
        return ""


def plain_head(column, by):
    return f"<th>{column}"


@contextmanager
def catalogue(controls="", *, head=None, per_page=20, item=""):
    """With `head`, a function of the column and the order in force, the list is a table; otherwise cards."""
    site = Catalogue(controls, head, per_page, item)
    with serve({"/": site.list, "/rows": site.rows, "/tea": site.item, "/keep": site.keep}) as served:
        site.url = served.url
        yield site
