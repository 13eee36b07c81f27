import httpx

from support.research import BEES, NUMBERS, REQUEST, checking, researcher


async def test_actions_are_reviewed_and_the_report_is_read_and_revised_on_the_page(serve_page, person):
    scripts = {
        "ActionSearches": {"actions": []},
        "FollowUpPlan": {"revises": True},
        "FactCheck": checking(denies=["hoverflies"]),
    }
    with researcher(**scripts) as it:
        link = serve_page(it.agent, "me")
        await person.go(link)
        await person.until("What shall I do")
        await person.ask(REQUEST, "Show me the plan first")
        assert f"From your profile: {NUMBERS}" in await person.until("What should the report do?")
        await person.check_accessibility()
        await person.work("uncheck", "Cover trimming.")
        await person.work("check", "Suggest an experiment.")
        await person.work("type", "Add an action", "Cover <i>hoverflies</i>.")
        await person.work("click", "Write the report")
        shown = await person.until("Not carried out")
        assert BEES in shown and "Cover <i>hoverflies</i>." in shown and "Cover trimming." not in shown
        await person.check_accessibility()

        download = next(each.href for each in person.page.elements if each.name == "Markdown")
        assert BEES in httpx.get(download).text
        assert httpx.get(download.partition("?")[0]).status_code == 401

        await person.work("type", "Follow up", "make it shorter", submit=True)
        await person.until("Follows")
        assert "make it shorter" in (await person.until("Actions carried out")).partition("Actions carried out")[2]
