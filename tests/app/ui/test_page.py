from urllib.parse import parse_qs, urlsplit

from asusual import Agent

from support.faulty import redirect
from support.pages import serve
from support.plots import looks_at_bed, plots
from support.scripted import ROLES
from support.shoppers import LOOK, teach

ENDS = ("Done", "Partly done", "Not done")
MARKUP = '<img src=x onerror="document.title=1"><b>Brass</b> lamp </script> [bold]&amp;'


def shop_was_asked(result):
    return parse_qs(urlsplit(result.final_url).query)


async def test_habit_switched_off_on_the_page_leaves_the_next_run(agent, shop, serve_page, person):
    teach(agent, shop)
    await person.go(serve_page(agent))
    await person.until("What it knows about you")
    await person.ask(LOOK)
    assert "sorted by" in await person.until(*ENDS)

    sort = next(entry for entry in agent.memory("alex").profile() if entry.habit.kind == "sort" and entry.habit.site)
    await person.do("click", "Profile")
    await person.until("Your profile")
    await person.do("click", sort.text)
    await person.until("Switched off")
    await person.ask(LOOK)
    assert "sorted by" not in await person.until(*ENDS)

    after, before = agent.runs("alex")
    assert (before.status, after.status) == ("done", "done")
    assert sort.habit.via.param in shop_was_asked(before)
    assert not shop_was_asked(after).get(sort.habit.via.param)


async def test_plan_edited_on_the_page_is_what_runs(agent, shop, serve_page, person):
    teach(agent, shop)
    await person.go(serve_page(agent))
    await person.until("What it knows about you")
    await person.ask(LOOK, "Show me the plan first")
    assert "From your profile" in await person.until("Here is the plan")
    await person.work("uncheck", "Apply sort")
    await person.work("type", "Add a step", "only ones over 200")
    await person.do("click", "Run this plan")
    assert "at least 200" in await person.until("Did I read you right?")
    assert agent.runs("alex")[0].steps == []
    await person.do("click", "Run this plan")
    await person.until(*ENDS)

    (result,) = agent.runs("alex")
    assert result.status == "done", result.reason
    met = {check.constraint_id for check in result.checks if check.status == "met"}
    assert ("gte", 200) in [(each.op, each.value) for each in result.constraints if each.id in met]
    assert "sort" not in [each.kind for each in result.constraints if each.id in met]
    assert "sort_by" not in shop_was_asked(result)


async def test_action_waits_on_the_page_until_it_is_approved(serve_page, person):
    routes = {
        "/": "<form method=post action=/pay><p>Total: $20.00</p><button>Pay</button></form>",
        "/pay": lambda hit: redirect("/thanks"),
        "/thanks": "<h1>Thank you</h1>",
    }
    with serve(routes) as site, Agent(**ROLES) as agent:
        await person.go(serve_page(agent))
        await person.until("First, show it")
        await person.do("click", "Options")
        await person.work("type", "Start at", site.url)
        await person.ask("click Pay")
        assert "$20.00" in await person.until("This needs your approval")
        assert site.posts() == []
        await person.do("click", "Approve")
        await person.until(*ENDS)
        assert (agent.runs("alex")[0].status, len(site.posts())) == ("done", 1)


async def test_dropped_file_is_imported_and_its_markup_is_shown_as_text(agent, serve_page, person, tmp_path):
    title = MARKUP.replace('"', '""')
    (tmp_path / "history.csv").write_text(f'time,url,title\n03/04/2025 10:00,https://lamps.example/1,"{title}"\n')
    await person.go(serve_page(agent))
    await person.until("Drop a history file")
    await person.work("upload", "Drop a history file", "history")
    await person.until("Does the day or the month come first?")
    await person.work("click", "Day first")
    await person.until("already known")
    assert [(event.time.month, event.title) for event in agent.memory("alex").events()] == [(4, MARKUP)]

    await person.do("click", "History")
    await person.until("Where you go most")
    await person.do("type", "Search your history", "brass lamp", submit=True)
    assert MARKUP in await person.until("Closest matches")


async def test_a_preference_told_on_the_page_is_in_the_profile_with_its_words(agent, serve_page, person):
    await person.go(serve_page(agent))
    await person.until("Profile")
    await person.do("click", "Profile")
    await person.until("Your profile")
    await person.work("type", "Tell me a preference", "my shoe size is 43")
    await person.do("click", "Remember")
    assert "for shoe, you choose “43” for size" in await person.until("You said “my shoe size is 43”")


async def test_a_run_links_to_its_skill_which_is_renamed_switched_off_and_deleted(agent, serve_page, person):
    memory = agent.memory("alex")
    with plots() as site:
        memory.teach("look at the Orchard", looks_at_bed(1, site.url, 1))
        await person.go(serve_page(agent))
        await person.until("Skills")
        await person.ask("look at the Orchard")
        assert "Replayed your skill" in await person.until(*ENDS)
    await person.work("click", "look at the")
    assert "Worked once" in await person.until('Click "Oldest plants"')

    await person.work("click", "Rename")
    await person.work("type", "New name", "<b>stroll</b> about", submit=True)
    await person.until("Renamed")
    await person.do("click", "<b>stroll</b> about")
    await person.until("Switched off")
    assert [(skill.name, skill.enabled) for skill in memory.skills()] == [("<b>stroll</b> about", False)]

    await person.work("click", "Delete")
    assert "How skills come about" in await person.until("No skills yet")
