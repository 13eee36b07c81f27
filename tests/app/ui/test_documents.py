import pytest

from asusual import Agent
from asusual.core.settings import Settings
from asusual.tools.browser.session import BrowserOptions, open_browser

from support.model_server import model_server
from support.papers import FIRST_REPLY, HEDGES, OBSERVERS, OUTCOMES, PONDS, SUBSIDIES, pdf, written


@pytest.fixture
async def writer(ui):
    """Someone at the page who has documents to upload."""
    files = {"hedges": written("hedges.md", HEDGES), "ponds": written("ponds.txt", PONDS), "scan": pdf("scan.pdf", [])}
    options = BrowserOptions(allowed_sites=["127.0.0.1"], files={name: it.absolute() for name, it in files.items()})
    async with await open_browser(Settings(), options) as browser:
        yield type(ui)(browser)


async def test_dropped_documents_give_a_profile_that_can_be_edited_and_forgotten(serve_page, writer):
    with model_server(ResearchProfile=FIRST_REPLY) as server, Agent(**server.settings) as agent:
        memory = agent.memory("alex")
        await writer.go(serve_page(agent) + "#/import")
        for name, outcome in (("scan", "may be a scan"), ("hedges", "1 document yet"), ("ponds", "2 documents yet")):
            await writer.until("Drop a history file")
            await writer.work("upload", "Drop a history file", name)
            await writer.until(outcome)
        await writer.until("1 document added")
        assert not server.requests
        await writer.check_accessibility()

        await writer.until("Make my research profile")
        await writer.work("click", "Make my research profile")
        assert "From one document only" in await writer.until("What you argue")
        await writer.work("click", "1 quote")
        await writer.until(SUBSIDIES)
        await writer.work("click", OUTCOMES)
        await writer.until("Switched off")
        await writer.work("click", "Edit")
        await writer.check_accessibility()
        await writer.until("In your words")
        await writer.work("type", "In your words", "Checks <b>twice</b>.")
        await writer.work("click", "Save")
        await writer.until("It replaces")
        assert [(it.text, it.enabled) for it in memory.research_profile()] == [
            ("Checks <b>twice</b>.", True),
            (OUTCOMES, False),
        ]
        await writer.do("click", "Undo")
        await writer.until("Undone")
        assert memory.research_profile()[0].text == OBSERVERS

        await writer.do("click", "History")
        await writer.until("2 documents")
        await writer.work("type", "Search your history", "amphibians in ponds", submit=True)
        await writer.until("crested newts")

        await writer.do("click", "Import")
        await writer.until("Your documents")
        await writer.work("click", "Forget: Hedgerows")
        assert OUTCOMES in await writer.until("This would remove 1 document")
        await writer.work("click", "Forget for good")
        await writer.until("Forgot 1 document")
        assert [entry.text for entry in memory.research_profile()] == [OBSERVERS]
