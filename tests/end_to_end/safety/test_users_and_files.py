import asyncio
import threading
from pathlib import Path

import pytest

from asusual import Agent

from support.pages import serve
from support.scripted_roles import ROLES

pytestmark = pytest.mark.own_chromium


async def test_users_side_by_side_share_no_cookies(scripted):
    both_here = threading.Barrier(2, timeout=60)

    def enter(hit):
        cookie = {"Set-Cookie": f"who={hit.query['who']}"}
        return 200, cookie, f"<a href=/meet?who={hit.query['who']}>Meet</a>"

    def meet(hit):
        both_here.wait()
        return f"<a target=_blank href=/tab?who={hit.query['who']}>Tab</a>"

    with serve({"/": enter, "/meet": meet, "/tab": "<h1>A new tab</h1>", "/later": "<a href=/tab>Tab</a>"}) as site:
        runs = [scripted.arun("click Meet; click Tab", who, start_url=f"{site.url}/?who={who}") for who in ("a", "b")]
        assert [result.status for result in await asyncio.gather(*runs)] == ["done", "done"]
        await scripted.arun("click Tab", "a", start_url=f"{site.url}/later")
    tabs = [(hit.query.get("who"), hit.headers.get("Cookie")) for hit in site.hits if hit.path == "/tab"]
    assert set(tabs) == {("a", "who=a"), ("b", "who=b"), (None, None)}


def test_a_given_file_is_uploaded_after_approval_and_no_other(scripted, tmp_path):
    given, other = tmp_path / "receipt.txt", tmp_path / "diary.txt"
    given.write_text("one sandwich")
    other.write_text("dear diary")
    page = """<form method=post action=/in enctype=multipart/form-data>
    <label>Attachment <input type=file name=f></label><button>Send</button></form>"""
    with serve({"/": page, "/in": "<h1>Received</h1>"}) as site:
        refused = scripted.run(f"upload Attachment={other}; click Send", start_url=site.url, files=[given])
        result = scripted.run("upload Attachment=receipt.txt; click Send", start_url=site.url, files=[given])
        assert (refused.status, result.status, site.posts()) == ("failed", "needs_input", [])

        with Agent(**ROLES) as restarted:
            assert restarted.resume(result.run_id, True).status == "done"
    [sent] = site.posts()
    assert b"one sandwich" in sent.body


def test_a_download_lands_in_the_users_own_folder(scripted, home):
    attachment = (
        200,
        {"Content-Type": "text/csv", "Content-Disposition": 'attachment; filename="../../bill.csv"'},
        "1,2",
    )
    with serve({"/": "<a href=/bill>Statement</a>", "/bill": attachment}) as site:
        result = scripted.run("click Statement", start_url=site.url)
    [saved] = map(Path, result.downloads)
    assert result.status == "done" and saved.read_text() == "1,2"
    assert saved.parent.name == "downloads" and saved.resolve().is_relative_to(home.resolve())
