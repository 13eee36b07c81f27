"""A user with two documents and a profile, a small corpus, and scripts for each model call of a research run."""

import json
import re
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from asusual import Agent
from asusual.evals.research.scholar_server import PaperCorpus, respond_to_search
from asusual.tools.scholar.client import Paper

from support.model_server import ModelServer, model_server
from support.pages import Served, serve
from support.papers import entry, reply

REQUEST = "What is known about hedgerows and pollinators?"
BEES, MOTHS, COSTS = (
    "Hedgerows raised wild bee richness by 40% in almond orchards",
    "Moth abundance doubled along hedges that were trimmed every third year",
    "Planting a hedgerow cost growers 4,000 dollars for 300 metres",
)
PAPERS = [
    Paper(
        title=title,
        abstract=f"We surveyed farms for five years. {finding}. More work is needed.",
        authors=["A. Author", "B. Author", "C. Author"],
        year=2020 + number,
        venue="Field Ecology",
        url=f"https://papers.example/{number}",
    )
    for number, (title, finding) in enumerate(
        [("Hedgerows and pollinators", BEES), ("Trimming and night pollinators", MOTHS), ("Planting costs", COSTS)]
    )
]
OWN_FINDING = "Hedgerows on our transects held twice as many pollinators as bare field edges"
DOCUMENTS = {
    "transects.md": f"# Our transects\n\n{OWN_FINDING}. We always report effect sizes with intervals.",
    "ponds.md": "# Farm ponds\n\nOur results on ponds are written for growers who must weigh each cost. "
    "We again report effect sizes with intervals.",
}
NUMBERS, GROWERS = "Prefers effect sizes over bare significance tests.", "Writes for growers who weigh costs."
PROFILE = reply(
    entry(NUMBERS, "We always report effect sizes with intervals", "We again report effect sizes with intervals"),
    entry(GROWERS, "Our results on ponds are written for growers who must weigh each cost", dimension="audience"),
)
PLAN = {
    "searches": ["hedgerow pollinators"],
    "actions": [
        {"text": "Give the size of each effect.", "group": "style", "entry": "e1", "recommended": True},
        {"text": "Cover trimming.", "group": "content", "search": "trimming moths", "recommended": True},
        {"text": "Say what it costs.", "group": "content", "entry": "e2", "search": "planting costs"},
        {"text": "Suggest an experiment.", "group": "ideas"},
    ],
}


def source_with(asked, words):
    """The id of the source whose text holds these words."""
    blocks = re.findall(r"^(s\d+) \((.*(?:\n   > .*)*)", asked.user, re.MULTILINE)
    return next(id for id, text in blocks if words in text)


def claim(asked, words, text=None, quote=None):
    return {"text": text or f"{words}.", "citations": [{"source": source_with(asked, words), "quote": quote or words}]}


def report_of(*sentences, **more):
    sections = [{"heading": "Findings", "paragraphs": [{"sentences": list(sentences)}]}]
    return {"title": "Hedgerows for pollinators", "sections": sections, **more}


def writing(*findings):
    return lambda asked: report_of(*(claim(asked, each) for each in findings))


def checking(rejects=(), denies=(), missing=""):
    """A fact checker that passes all but the sentences and actions which hold these words.

    The nth action is shown by the nth sentence, or else by the last.
    """

    def verdicts(asked):
        lines = re.findall(r"^(t\d+) \[(to check|accepted)\] (.*)(\n   s)?", asked.user, re.MULTILINE)
        sentences = [
            {"id": id, "verdict": "unsupported", "reason": "It overstates."}
            if any(words in text for words in rejects)
            else {"id": id, "verdict": "supported" if is_cited else "no_claim"}
            for id, state, text, is_cited in lines
            if state == "to check"
        ]
        actions = [
            {"id": id, "carried_out": False, "reason": "It is not there."}
            if any(words in text for words in denies)
            else {"id": id, "carried_out": True, "sentences": [lines[min(at, len(lines) - 1)][0]] if lines else []}
            for at, (id, text) in enumerate(re.findall(r"^(a\d+) (.*)", asked.user, re.MULTILINE))
        ]
        return {"sentences": sentences, "actions": actions, "missing": missing}

    return verdicts


SCRIPTS = {
    "extractor": {"goal": "research"},
    "ResearchProfile": PROFILE,
    "ResearchPlan": PLAN,
    "WrittenReport": writing(MOTHS, BEES),
    "FactCheck": checking(),
}


def write_documents(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in DOCUMENTS.items():
        (folder / name).write_text(text)
    return folder


@dataclass
class Researcher:
    agent: Agent
    model: ModelServer
    scholar: Served
    settings: dict

    @property
    def terms_sent(self):
        return [hit.query["search"] for hit in self.scholar.hits]


@contextmanager
def researcher(*, documents=True, settings=None, papers=PAPERS, refusal=None, **scripts):
    def works(hit):
        status, body = refusal or respond_to_search(PaperCorpus(papers), hit.path, hit.query)
        return status, {}, json.dumps(body)

    with serve({"/works": works}) as scholar, model_server(**(SCRIPTS | scripts)) as model:
        given = model.settings | {"scholar": "openalex", "scholar_url": scholar.url, "allowed_sites": ["127.0.0.1"]}
        given |= settings or {}
        with Agent(**given) as agent:
            if documents:
                agent.memory().add_documents([write_documents(Path("documents"))])
            yield Researcher(agent, model, scholar, given)
