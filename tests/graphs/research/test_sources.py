"""Pages and PDFs from the browser, and services that fail."""

from asusual import Action, Page, Trail
from asusual.nodes.research.sources import source_from_page
from asusual.tools.embedder import Embedder

from support.pages import serve
from support.papers import pdf
from support.research import BEES, COSTS, MOTHS, OWN_FINDING, PLAN, REQUEST, researcher, writing

NO_SCHOLAR = {"scholar": None}


def test_named_pages_and_pdfs_are_read_and_one_that_fails_is_reported():
    paper = pdf("paper.pdf", [[f"{MOTHS}."]]).read_bytes()
    routes = {
        "/bees_(wild)": f"<title>Wild bees</title><p>{BEES}.</p>",
        "/moths.pdf": (200, {"Content-Type": "application/pdf"}, paper),
        "/broken.pdf": (200, {"Content-Type": "application/pdf"}, b"%PDF-1.4 nothing"),
    }
    with serve(routes) as site, researcher(documents=False, settings=NO_SCHOLAR) as it:
        urls = [site.url + path for path in (*routes, "/gone")]
        result = it.agent.run(f"Compare {urls[0]}, {urls[1]} (and {urls[2]}) with {urls[3]}.")
    assert [(each.kind, each.url) for each in result.report.sources] == [("page", urls[1]), ("page", urls[0])]
    assert (result.status, len(result.steps), result.changes, it.scholar.hits) == ("partial", 4, [], [])
    assert f"I could not read {urls[2]}: it is damaged" in result.reason
    assert f"I could not read {urls[3]}: the site answered with error 404" in result.reason


def test_a_download_is_read_alone_and_an_address_that_is_refused_is_never_asked_for():
    attached = {"Content-Disposition": "attachment"}
    routes = {
        "/bees": f"<p>{BEES}.</p>",
        "/moths.pdf": (200, attached | {"Content-Type": "application/pdf"}, pdf("a.pdf", [[MOTHS]]).read_bytes()),
        "/data.zip": (200, attached | {"Content-Type": "application/zip"}, b"PK"),
    }
    with serve(routes) as site, researcher(documents=False, settings=NO_SCHOLAR) as it:
        urls = [site.url + path for path in (*routes, "/notes/4/delete")]
        not_allowed = site.url.replace("127.0.0.1", "localhost") + "/private"
        result = it.agent.run(f"Review {' '.join(urls)} {not_allowed}")
    downloaded = result.report.sources[0]
    assert downloaded.url == urls[1] and BEES not in downloaded.excerpts[0].text
    assert [problem.split()[4].rstrip(":") for problem in result.report.problems] == [*urls[2:], not_allowed]
    assert {hit.path for hit in site.hits} <= {*routes, "/favicon.ico"}


def test_a_site_is_searched_through_the_policy_and_is_not_changed():
    routes = {
        "/": '<form action="/find"><input name="q" aria-label="Search"></form>',
        "/find": '<a href="/article">An article</a>',
        "/article": f'<title>Article</title><p>{COSTS}.</p><form method="post"><button>Add to cart</button></form>',
    }

    def doing(do, name, **more):
        return lambda asked: {"actions": [{"do": do, "on": str(asked.element(name)), **more}], "then": "look"}

    moves = [
        doing("enter", "Search", value="hedgerow pollinators"),
        doing("click", "An article"),
        doing("click", "Add to cart"),
        {"then": "finish", "say": "Hedges are free.", "note": "Hedges are free."},
    ]
    plan = PLAN | {"searches": ["hedgerow pollinators", "growers who weigh costs"]}
    scripts = {"policy": moves, "planner": {"steps": [{"text": "Look"}]}, "WrittenReport": writing(COSTS)}
    with serve(routes) as site, researcher(settings=NO_SCHOLAR, ResearchPlan=plan, **scripts) as it:
        result = it.agent.run(REQUEST, start_url=site.url)
    assert (result.status, result.report.sources[0].url, site.posts()) == ("done", f"{site.url}/article", [])
    assert [check.status for check in result.checks] == ["met"]
    told = it.model.asked("policy")[0].user
    assert '"hedgerow pollinators"; "trimming moths"' in told and "growers" not in told
    assert "Hedges are free" not in it.model.asked("WrittenReport")[0].user + result.answer


def test_a_swapped_executors_pages_are_sources():
    class Reader:
        async def execute(self, job, browser):
            for path in ("/moths", "/bees"):
                await browser.perform(Action(kind="navigate", value=job.request.start_url + path))
            return Trail()

    settings = NO_SCHOLAR | {"executor": Reader(), "planner_model": "none"}
    with serve({"/moths": MOTHS, "/bees": BEES}) as site, researcher(documents=False, settings=settings) as it:
        result = it.agent.run(REQUEST, start_url=site.url)
    assert (result.status, [each.url for each in result.report.sources]) == (
        "done",
        [step.url for step in result.steps],
    )


def test_a_service_that_refuses_is_asked_once_and_the_run_is_partial():
    with researcher(refusal=(401, {"message": "Bad key"}), WrittenReport=writing(OWN_FINDING)) as it:
        result = it.agent.run(REQUEST)
    assert (result.status, len(it.scholar.hits)) == ("partial", 1)
    assert "OpenAlex refused the key" in result.reason


def test_a_request_about_ones_own_documents_sends_nothing():
    with researcher(ResearchPlan=PLAN | {"own_documents_only": True}, WrittenReport=writing(OWN_FINDING)) as it:
        result = it.agent.run("What did my own papers find on hedgerows?")
    assert (result.status, it.scholar.hits, result.steps) == ("done", [], [])


def test_of_a_long_page_the_parts_that_match_are_read(settings):
    filler = "The committee met again to discuss the budget for the new car park. " * 300
    page = Page(url="https://long.example/", text=f"{filler}{MOTHS}. {filler}")
    source = source_from_page(page, ["moths and trimming hedges"], 3_000, Embedder(settings.embedder))
    assert any(MOTHS in each.text for each in source.excerpts)
    assert sum(len(each.text) for each in source.excerpts) <= 3_000
