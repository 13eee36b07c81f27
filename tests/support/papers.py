"""Small made-up documents, and a model's replies about them."""

from pathlib import Path

from reportlab.pdfgen.canvas import Canvas

HEDGES = """# Hedgerows and wild bees

We counted bumblebees along forty hedgerows in two summers. Every count was repeated by a second observer.

## Discussion

Farm subsidies should pay for measured outcomes, and never for planting alone.
"""
PONDS = """Ponds and newts

We sampled quillwort ponds for crested newts. Each sample was checked again by an independent observer.
"""
TIDES = """<!doctype html><title>Tides | The notebook</title><nav>Home Archive</nav><script>track()</script>
<main><h1>Tides</h1><p>The moon raises two bulges in the <em>ocean</em>, on opposite sides of the earth.</p>
<h2>Neaps<a href="#neaps">¶</a></h2><table><tr><td>first</td><td>quarter</td></tr></table></main>"""

REPEATED = "Every count was repeated by a second observer"
CHECKED = "Each sample was checked again by an independent observer"
SUBSIDIES = "Farm subsidies should pay for measured outcomes"
OBSERVERS = "Has a second observer repeat each field measurement."
OUTCOMES = "Argues that farm subsidies should reward outcomes."


def written(name, text, encoding="utf-8"):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding=encoding)
    return path


def pdf(name, *pages, title=None, **options):
    """A page is a list of columns, and a column a list of lines."""
    canvas = Canvas(name, **options)
    for number, columns in enumerate(pages, 1):
        canvas.setFont("Times-Roman", 9)
        if columns:
            canvas.drawString(50, 810, "Journal of Field Notes")
        if title and number == 1:
            canvas.setFont("Times-Bold", 18)
            canvas.drawString(50, 780, title)
            canvas.setFont("Times-Roman", 9)
        for column, lines in enumerate(columns):
            text = canvas.beginText(50 + 260 * column, 750)
            text.textLines(lines)
            canvas.drawText(text)
        if columns:
            canvas.drawString(290, 30, str(number))
        canvas.showPage()
    canvas.save()
    return Path(name)


def entry(text, *quotes, dimension="research_style", same_as=None):
    return {"dimension": dimension, "text": text, "same_as": same_as, "quotes": quotes}


def reply(*entries):
    return {"entries": entries}


FIRST_REPLY = reply(entry(OBSERVERS, REPEATED, CHECKED), entry(OUTCOMES, SUBSIDIES, dimension="positions"))
