from urllib.parse import parse_qs, urlsplit

from asusual import Agent

from support.allotment import allotment_site, looks_at_bed
from support.pages import redirect, serve
from support.scripted_roles import ROLES
from support.shoppers import LOOK, add_history

ENDS = ("Done", "Partly done", "Not done")
MARKUP = '<img src=x onerror="document.title=1"><b>Brass</b> lamp </script> [bold]&amp;'


def shop_was_asked(result):
    return parse_qs(urlsplit(result.final_url).query)


async def test_habit_switched_off_on_the_page_leaves_the_next_run(agent, shop, serve_page, ui):
    add_history(agent, shop)
    await ui.go(serve_page(agent))
    await ui.until("What it knows about you")
    await ui.ask(LOOK)
    assert "sorted by" in await ui.until(*ENDS)

    sort = next(entry for entry in agent.memory("alex").profile() if entry.habit.kind == "sort" and entry.habit.site)
    await ui.do("click", "Profile")
    await ui.until("Your profile")
    await ui.do("click", sort.text)
    await ui.until("Switched off")
    await ui.ask(LOOK)
    assert "sorted by" not in await ui.until(*ENDS)

    after, before = agent.runs("alex")
    assert (before.status, after.status) == ("done", "done")
    assert sort.habit.via.param in shop_was_asked(before)
    assert not shop_was_asked(after).get(sort.habit.via.param)


async def test_plan_edited_on_the_page_is_what_runs(agent, shop, serve_page, ui):
    add_history(agent, shop)
    await ui.go(serve_page(agent))
    await ui.until("What it knows about you")
    await ui.ask(LOOK, "Show me the plan first")
    assert "From your profile" in await ui.until("Here is the plan")
    await ui.work("uncheck", "Apply sort")
    await ui.work("type", "Add a step", "only ones over 200")
    await ui.do("click", "Run this plan")
    assert "at least 200" in await ui.until("Did I read you right?")
    assert agent.runs("alex")[0].steps == []
    await ui.do("click", "Run this plan")
    await ui.until(*ENDS)

    (result,) = agent.runs("alex")
    assert result.status == "done", result.reason
    met = {check.constraint_id for check in result.checks if check.status == "met"}
    assert ("gte", 200) in [(each.op, each.value) for each in result.constraints if each.id in met]
    assert "sort" not in [each.kind for each in result.constraints if each.id in met]
    assert "sort_by" not in shop_was_asked(result)


async def test_action_waits_on_the_page_until_it_is_approved(serve_page, ui):
    routes = {
        "/": "<form method=post action=/pay><p>Total: $20.00</p><button>Pay</button></form>",
        "/pay": lambda hit: redirect("/thanks"),
        "/thanks": "<h1>Thank you</h1>",
    }
    with serve(routes) as site, Agent(**ROLES) as agent:
        await ui.go(serve_page(agent))
        await ui.until("First, show it")
        await ui.do("click", "Options")
        await ui.work("type", "Start at", site.url)
        await ui.ask("click Pay")
        assert "$20.00" in await ui.until("This needs your approval")
        assert site.posts() == []
        await ui.do("click", "Approve")
        await ui.until(*ENDS)
        assert (agent.runs("alex")[0].status, len(site.posts())) == ("done", 1)


async def test_dropped_file_is_imported_and_its_markup_is_shown_as_text(agent, serve_page, ui, tmp_path):
    title = MARKUP.replace('"', '""')
    (tmp_path / "history.csv").write_text(f'time,url,title\n03/04/2025 10:00,https://lamps.example/1,"{title}"\n')
    await ui.go(serve_page(agent))
    await ui.until("Drop a history file")
    await ui.work("upload", "Drop a history file", "history")
    await ui.until("Does the day or the month come first?")
    await ui.work("click", "Day first")
    await ui.until("already known")
    assert [(event.time.month, event.title) for event in agent.memory("alex").events()] == [(4, MARKUP)]

    await ui.do("click", "History")
    await ui.until("Where you go most")
    await ui.do("type", "Search your history", "brass lamp", submit=True)
    assert MARKUP in await ui.until("Closest matches")


async def test_a_preference_told_on_the_page_is_in_the_profile_with_its_words(agent, serve_page, ui):
    await ui.go(serve_page(agent))
    await ui.until("Profile")
    await ui.do("click", "Profile")
    await ui.until("Your profile")
    await ui.work("type", "Tell me a preference", "my shoe size is 43")
    await ui.do("click", "Remember")
    assert "for shoe, you choose “43” for size" in await ui.until("You said “my shoe size is 43”")


async def test_a_run_links_to_its_skill_which_is_renamed_switched_off_and_deleted(agent, serve_page, ui):
    memory = agent.memory("alex")
    with allotment_site() as site:
        memory.teach("look at the Orchard", looks_at_bed(1, site.url, 1))
        await ui.go(serve_page(agent))
        await ui.until("Skills")
        await ui.ask("look at the Orchard")
        assert "Replayed your skill" in await ui.until(*ENDS)
    await ui.work("click", "look at the")
    assert "Worked once" in await ui.until('Click "Oldest plants"')

    await ui.work("click", "Rename")
    await ui.work("type", "New name", "<b>stroll</b> about", submit=True)
    await ui.until("Renamed")
    await ui.do("click", "<b>stroll</b> about")
    await ui.until("Switched off")
    assert [(skill.name, skill.enabled) for skill in memory.skills()] == [("<b>stroll</b> about", False)]

    await ui.work("click", "Delete")
    assert "How skills come about" in await ui.until("No skills yet")
