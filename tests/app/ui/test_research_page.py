import httpx

from support.research import BEES, NUMBERS, REQUEST, checking, researcher


async def test_actions_are_reviewed_and_the_report_is_read_and_revised_on_the_page(serve_page, ui):
    scripts = {
        "ActionSearches": {"actions": []},
        "FollowUpPlan": {"revises": True},
        "FactCheck": checking(denies=["hoverflies"]),
    }
    with researcher(**scripts) as it:
        link = serve_page(it.agent, "me")
        await ui.go(link)
        await ui.until("What shall I do")
        await ui.ask(REQUEST, "Show me the plan first")
        assert f"From your profile: {NUMBERS}" in await ui.until("What should the report do?")
        await ui.check_accessibility()
        await ui.work("uncheck", "Cover trimming.")
        await ui.work("check", "Suggest an experiment.")
        await ui.work("type", "Add an action", "Cover <i>hoverflies</i>.")
        await ui.work("click", "Write the report")
        shown = await ui.until("Not carried out")
        assert BEES in shown and "Cover <i>hoverflies</i>." in shown and "Cover trimming." not in shown
        await ui.check_accessibility()

        download = next(each.href for each in ui.page.elements if each.name == "Markdown")
        assert BEES in httpx.get(download).text
        assert httpx.get(download.partition("?")[0]).status_code == 401

        await ui.work("type", "Follow up", "make it shorter", submit=True)
        await ui.until("Follows")
        assert "make it shorter" in (await ui.until("Actions carried out")).partition("Actions carried out")[2]
