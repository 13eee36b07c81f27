import csv
import io
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asusual.core.errors import HistoryFileError
from asusual.memory.importers.source import UnusableRow
from asusual.memory.importers.tabular.timestamps import TimestampParser

from support.history_files import NOON, read, urls

A, B = "https://a.example/?c=1,2;3", "https://b.example/"
TOKYO = ZoneInfo("Asia/Tokyo")


def saved(rows, delimiter=",", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, **dialect).writerows(rows)
    return text.getvalue()


@given(
    titles=st.lists(st.text('aé€ ,;"|\t\n', max_size=12).map(lambda text: f"Th{text}é"), min_size=1, max_size=5),
    delimiter=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]),
    spelling=st.sampled_from(["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%d.%m.%Y %H.%M.%S"]),
    header=st.sampled_from([("Visit Time", "URL", "Title"), ("DATUM", "Adresse", "TITEL"), ("Kada", "Kur", "Kas"), ()]),
    above=st.sampled_from([[], [["My history"], []], [["Exported", "2025-04-01"], ["", "", ""]]]),
    columns=st.permutations(range(3)),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\r\n", "\n"]),
)
def test_table_gives_the_same_events_however_it_was_saved(
    titles, delimiter, encoding, spelling, header, above, columns, quoting, ending
):
    wanted = [(NOON + timedelta(hours=7 * n), f"{A}&n={n}", title) for n, title in enumerate(titles)]
    rows = [header] * bool(header) + [(time.strftime(spelling), url, title) for time, url, title in wanted]
    rows = above * bool(header) + [[row[column] for column in columns] for row in rows] + [[]]
    events, skipped = read(saved(rows, delimiter, quoting=quoting, lineterminator=ending).encode(encoding))
    assert [(event.time, event.url, event.title) for event in events] == wanted
    assert not skipped


@pytest.mark.parametrize(
    ("encoding", "title"),
    [
        ("cp1251", "Расписание поездов на завтра"),
        ("cp932", "明日の電車の時刻表を調べる"),
        ("gb18030", "查询明天的火车时刻表和票价"),
    ],
)
def test_other_scripts_code_pages_are_recognised(encoding, title):
    events, _ = read(f"time,url,title\n2025-03-14,{B},{title}\n".encode(encoding))
    assert events[0].title == title


@pytest.mark.parametrize(
    "text",
    [
        "2025-03-14T21:00:00",
        "2025-03-14 12:00:00 UTC",
        "2025-03-14T13:00:00+01:00",
        "2025/3/14 21:00",
        "3/14/2025, 9:00:00\u202fPM",
        "14.03.25 21.00",
        "14-Mar-25 21:00",
        "March 14th, 2025 at 9:00 p.m.",
        "14. März 2025 um 21:00",
        "vendredi 14 mars 2025 à 21h00",
        "14 de marzo de 2025, 21:00",
        "2025年3月14日 午後9:00",
        "Fri, 14 Mar 2025 12:00:00 GMT",
        "Fri Mar 14 2025 13:00:00 GMT+0100 (Central European Standard Time)",
        "Fri Mar 14 21:00:00 2025",
        "Mar 14, 2025, 5:00:00 AM PDT",
        "20250314210000",
        "45730,875",
        "1741953600",
        "U1741953600000.0",
        1741953600000000,
        13386427200000000,
        "13386427200000.0",
    ],
)
def test_spellings_of_a_time(text):
    assert TimestampParser(TOKYO).parse(text) == NOON


@pytest.mark.parametrize(
    "text", ["12:30", "March 2025", "31/02/2025", "7", "2025-03-14 25:00", "1/1/2025 9:00 IST", "1.74E+15"]
)
def test_part_of_a_time_is_never_completed_by_guessing(text):
    with pytest.raises(UnusableRow):
        TimestampParser(UTC, "dmy").parse(text)


@given(st.text("0123456789-/.:, TZ+APMar年", max_size=30) | st.floats() | st.integers())
def test_any_value_is_a_plausible_time_or_is_refused(value):
    try:
        assert 1970 <= TimestampParser(TOKYO).parse(value).year <= 2200
    except UnusableRow as unusable:
        assert unusable.reason


def test_ambiguous_date_order_is_refused_naming_the_option_that_settles_it():
    text = f"date,url\n03/04/2025,{B}\n"
    with pytest.raises(HistoryFileError, match=r"03/04/2025 \(line 2\).*--date-order dmy"):
        read(text)
    assert [read(text, date_order=order)[0][0].time.month for order in ("dmy", "mdy")] == [4, 3]


def test_one_date_far_down_settles_the_order_and_two_that_disagree_do_not():
    text = "date,url\n" + f"03/04/2025,{B}\n" * 500 + f"25/04/2025,{B}\n"
    assert {event.time.month for event in read(text)[0]} == {4}
    with pytest.raises(HistoryFileError, match="disagree"):
        read(text + f"04/26/2025,{B}\n")


@pytest.mark.parametrize("day", ["3/4/2025", "45720", "2025-03-04 00:00:00"])
def test_extensions_export_is_month_first_in_local_time_with_one_event_a_row(day):
    text = (
        f"\ufefforder,id,date,time,title,url,visitCount,typedCount,transition\r\n0,7,{day},9:00:05,B,{B},12,0,link\r\n"
    )
    events, _ = read(text + f"1,8,{day},9:00:06,Ad,{B}ad,1,0,auto_subframe\r\n", zone=TOKYO)
    assert [event.time for event in events] == [datetime(2025, 3, 4, 0, 0, 5, tzinfo=UTC)]


def test_header_that_names_utc_overrides_the_local_zone():
    assert read(f"Time (UTC),URL\n2025-03-14 12:00,{B}\n", zone=TOKYO)[0][0].time == NOON


def test_headerless_history_trends_survives_a_stray_quote():
    text = f'{A}\tU1741953600000.5\t0\t"Open quote\n{B}\tU1741953700000\t1\t"Best" of 5"\n{B}f\tU1741953800000\t3\t\n'
    assert [event.title for event in read(text)[0]] == ['"Open quote', '"Best" of 5"']


def test_headerless_analysis_export_finds_its_title_among_hosts_and_codes():
    row = f"{B}\tb.example\tb.example\t1741953600000.0\t2025-03-14 21:00:00.000\t5\t%s\tBee keeping\n"
    [event], _ = read(row % "link" + row % "auto_subframe")
    assert (event.time, event.title) == (NOON, "Bee keeping")


def test_bad_rows_are_skipped_with_their_line_and_cause_but_not_their_content():
    text = (
        f"time,url\n2025-03-14,{B}\nsoon,{B}\n2025-03-15,\n2025-03-16,{B},hunter2\ntime,url\n2025-03-17,b.example/x\n"
    )
    events, skipped = read(text)
    assert [event.url for event in events] == [B, B + "x"]
    assert [(it.where, it.reason[:17]) for it in skipped] == [
        ("line 3", "the time cannot b"),
        ("line 4", "it has no URL"),
        ("line 5", "it has more cells"),
    ]


def test_table_without_urls_says_what_is_missing():
    with pytest.raises(HistoryFileError, match="a time and a URL"):
        urls("date,steps\n2025-03-14,9000\n")


ORDERS = [
    row.split("|")
    for row in (
        "Website|Order ID|Order Date|Unit Price|Currency|ASIN|Order Status|Product Name|Gift Message|Shipping Address",
        "Amazon.fr|171-1|2025-03-14T12:00Z|1 089,50|EUR|B00TENT123|Closed|Tente|Not Available|4 rue Haute\nLyon",
        "panda01|171-1|2025-03-14T12:00Z|Not Applicable|EUR|_ASINLESS_|Closed|Figues|Bon anniversaire|4 rue Haute",
        "Amazon.fr|171-2|2025-03-15T12:00Z|5|EUR|B00LAMP123|Cancelled|Lampe||4 rue Haute",
    )
]


def test_orders_keep_the_item_and_nothing_about_where_it_went():
    events, skipped = read(saved(ORDERS, ";"))
    assert [(it.action, it.site, it.url, it.text, it.price, it.gift) for it in events] == [
        ("purchase", "amazon.fr", "https://www.amazon.fr/dp/B00TENT123", "Tente", 1089.5, False),
        ("purchase", "amazon.fr", None, "Figues", None, True),
    ]
    assert [it.reason for it in skipped] == ["a cancelled order"]
    assert not any(piece in event.model_dump_json() for event in events for piece in ("Haute", "anniversaire"))


def test_retired_order_report_is_american():
    text = "Order Date,Order ID,Title,ASIN/ISBN,Purchase Price Per Unit\n"
    [event], _ = read(text + '03/04/19,112-0000000-0000000,Desk,B0DESK1234,"$1,299.00"')
    assert (event.time.month, event.price, event.site) == (3, 1299, "amazon.com")


def test_orders_without_products_are_not_taken_for_visits():
    with pytest.raises(HistoryFileError, match="date and product"):
        read(saved(row[:7] for row in ORDERS))


@pytest.mark.parametrize(
    ("header", "cancelled"),
    [
        ("N° de commande;Date de la commande;Article;Adresse;État de la commande", "Annulée"),
        ("Numero dell'ordine;Data dell'ordine;Nome del prodotto;Indirizzo;Stato dell'ordine", "Annullato"),
        ("Ordre;Bestilt den;Produkt;Leveres til;Tilstand", "Cancelled"),
    ],
)
def test_orders_are_read_under_other_languages_headers_and_a_cancelled_one_is_left_out(header, cancelled):
    rows = [
        f"402-1234567-123456{n};1{n + 3}/03/2025;Teapot {n};Hidden Lane 1;{it}"
        for n, it in enumerate(["OK", cancelled])
    ]
    (event,), (skipped,) = read("\n".join([header, *rows]))
    assert (event.text, event.time.day, skipped.reason) == ("Teapot 0", 13, "a cancelled order")
    assert "Hidden" not in event.model_dump_json()


def test_a_referrer_is_not_taken_for_the_page():
    (event,), _ = read("Referrer,When,Destination\nhttps://from.example/,2025-03-14 09:15,https://to.example/")
    assert event.url == "https://to.example/"
