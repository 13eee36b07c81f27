from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asusual.core.events import Event, Target
from asusual.memory.ingestion.redaction import redact_event

from support.history_files import NOON

SITE = "https://a.example"
TOKEN = "9fQ2xKm7Lp0ZrT4w"
JWT = "eyJhbGciOiJub25lIn0.eyJzdWIiOiJzYW0ifQ.c2ln"


def visit(url, **fields):
    return redact_event(Event(time=NOON, action="visit", url=url, **fields))


def typed(value, **target):
    return redact_event(Event(time=NOON, action="type", value=value, previous=value, target=Target(**target)))


@pytest.mark.parametrize(
    ("given_url", "kept"),
    [
        (f"/x?access_token={TOKEN}&sort=new", "/x?sort=new"),
        (f"/x?a=1&X-Amz-Signature={TOKEN}&apiKey=k&b=%2F+2", "/x?a=1&b=%2F+2"),
        ("/x?user%5Bpassword%5D=otter#top", "/x#top"),
        (f"/x?a=1#id_token={JWT}&tab=2", "/x?a=1#tab=2"),
        (f"/#/done?code={TOKEN}&state={TOKEN}", "/#/done"),
        (f"/list;jsessionid={TOKEN}?page=2", "/list?page=2"),
        (f"/x?next=%2Fy%3Ftoken%3D{TOKEN}%26n%3D1", "/x?next=%2Fy%3Fn%3D1"),
        (f"/x?next={SITE}/y?token={TOKEN}", f"/x?next={SITE}/y"),
        (f"/password-reset/MQ/{TOKEN}/?lang=de", "/password-reset/MQ/removed/?lang=de"),
        (f"/verify?e={TOKEN}&code=482913", "/verify"),
        ("/x?RH=14&ksession=0a1b2c3d-1111-4222-8333-444455556666", "/x?RH=14"),
        (f"/x?sesskey={TOKEN}&csrf_id={TOKEN}&newsid={TOKEN}", f"/x?newsid={TOKEN}"),
        (f"/team/join/{TOKEN}", "/team/join/removed"),
        ("/invite/aB3dE9fG", "/invite/removed"),
        (f"/t/club/shared_invite/zt-1a2b3c-{TOKEN}", "/t/club/shared_invite/removed"),
        (f"/open/{JWT}", "/open/removed"),
        ("/pay?n=5105+1051+0510+5100&plan=a", "/pay?plan=a"),
    ],
)
def test_url_loses_its_secrets_and_nothing_else(given_url, kept):
    assert visit(SITE + given_url).url == SITE + kept


@pytest.mark.parametrize(
    "path",
    [
        "/s?keywords=token+ring&key=price&state=CA&code=SUMMER&author=Le+Guin&design=flat",
        "/flights?tfs=CBwQAhopEgoyMDI1LTAzLTE0agwIAhII&f=a%3D1%3Bb%3D2;order=new",
        "/blog/how-to-reset-a-router/step-by-step-instructions",
        "/authors/Ursula1929LeGuin/B000AQ2M2S12",
        "/confirmation-bias/Top10Books2025List",
        "/photo/5105105105105100?fbid=5105105105105100",
        "/map/@51.5105105105105100,0.1?at=51.5105105105105100",
        "/p/task-management-for_busy_people_and_their_teams",
        "/join/summer-reading-club-2025?session_length=45&obsession=knitting",
        "/sk-sk/products_for_home_and_garden",
    ],
)
def test_ordinary_url_is_kept_byte_for_byte(path):
    assert visit(SITE + path).url == SITE + path


def test_login_in_a_url_goes_and_so_does_what_is_not_on_the_web():
    assert visit("https://sam:otter@a.example/@sam").url == "https://a.example/@sam"
    assert [visit(url) for url in ("data:text/plain,otter", "file:///home/sam/tax.pdf")] == [None, None]


@pytest.mark.parametrize("title", [f"a.example/x?token={TOKEN}", f"Your link {TOKEN} expired"])
def test_token_goes_from_the_title_too(title):
    assert TOKEN not in visit(f"{SITE}/x?token={TOKEN}", title=title).title


def test_email_address_goes_from_a_title_but_a_handle_stays():
    assert visit(SITE, title="Inbox (3) - dana.o'neil@mail.example - Mail").title == "Inbox (3) - [removed] - Mail"
    kept = "@ana@social.example on logo@2x.png and react@18.2"
    assert visit(SITE, title=kept).title == kept


@pytest.mark.parametrize("name", ["New password", "Kennwort", "CVV", "One-time code", "Billing address", "パスワード"])
def test_secret_field_keeps_the_action_but_no_value(name):
    event = typed("1234", name=name)
    assert (event.action, event.value, event.previous) == ("type", None, None)


def test_password_in_an_unnamed_field_goes_but_a_model_number_in_a_search_stays():
    assert typed("Tr0mbone!9").value is None
    assert typed("XPro2000b", name="Search products").value == "XPro2000b"
    assert [typed(text, name="Passengers").value for text in ("2", "sam42@Mail.example")] == ["2", "sam42@Mail.example"]


def test_plain_word_in_an_unnamed_field_goes_only_on_a_sign_in_page():
    events = (Event(time=NOON, action="type", url=SITE + path, value="otter") for path in ("/login", "/animals"))
    assert [redact_event(event).value for event in events] == [None, "otter"]


def test_card_number_goes_from_any_text_but_other_long_numbers_stay():
    text = "Paid with 5105-1051-0510-5100 or 378282246310005, parcel 5105105105105101, ISBN 9780306406157"
    assert (
        visit(SITE, text=text).text == "Paid with [removed] or [removed], parcel 5105105105105101, ISBN 9780306406157"
    )


PLAIN = st.lists(st.sampled_from(["q=a+b", "n=1,2", "f%5Bx%5D=%C3%A9", "flag", "e="]), max_size=3)


@given(PLAIN, PLAIN, st.sampled_from(["token", "sessionId", "client_secret", "PWD", "code"]), st.integers(0, 5))
def test_token_is_found_however_deep_its_url_is_nested(before, after, name, depth):
    url = f"{SITE}/?" + "&".join([*before, f"{name}={TOKEN}", *after])
    assert visit(url).url == f"{SITE}/?{'&'.join(before + after)}".removesuffix("?")
    for _ in range(depth):
        url = f"{SITE}/go?to={quote(url, safe='')}"
    assert TOKEN not in visit(url).url


PIECES = [*"?&#;=/%@ +", "%3D", "%26", "token", "reset", "code", "pwd: 1", "a", TOKEN, JWT, SITE, "5105105105105100"]


@given(*[st.lists(st.sampled_from(PIECES), max_size=14).map("".join)] * 2)
def test_scrubbing_again_changes_nothing(path, title):
    once = visit(f"{SITE}/{path}", title=title)
    assert redact_event(once) == once
