"""Prices, and the purchases that went back."""

from pathlib import Path

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding

from asusual import Agent
from asusual.memory.importers.tabular.prices import parse_price_cell

from support.exports import ORDERS, REFUNDS, RETURN_REQUESTS, RETURNS_STATUS
from support.history_files import read

HEADER = "Order ID,Order Date,Product,Price"


@pytest.fixture
def memory():
    with Agent(embedder=DeterministicFakeEmbedding(size=16)) as agent:
        yield agent.memory("kim")


def take(memory, text):
    Path("file.csv").write_text(text)
    return memory.import_file("file.csv")


def returned(memory):
    return [event.text for event in memory.events() if event.returned]


def test_spellings_of_a_price():
    spellings = {
        24.99: ["2.499E+01", "２４．９９", "'24.99'", '="24.99"', "24,99 €", "CDN$ 24.99", "EUR 24,99"],
        1249.9: ["$1,249.90", "1.249,90 €", "1\u202f249,90", "CHF 1’249.90"],
        124999: ["₹1,24,999", "¥124,999"],
        -5: ["(5.00)", "-$5", "5.00-"],
        0: ["Free", "0"],
    }
    for value, texts in spellings.items():
        assert {text: parse_price_cell(text).value for text in texts} == dict.fromkeys(texts, value)


def test_what_is_no_price_or_could_be_two_is_not_read():
    texts = ["#DIV/0!", "#REF!", "####", "1.249", "2 for 5", "10-20", "15%", "$2k", "1e999", "12.03.2025", "8" * 400]
    assert [text for text in texts if not parse_price_cell(text).unreadable] == []


def test_the_other_prices_of_a_column_settle_a_doubtful_one():
    assert read(f'{HEADER}\n1,2025-03-14,Sofa,1.249\n2,2025-03-15,Mug,"9,50"\n')[0][0].price == 1249


def test_a_purchase_whose_price_cannot_be_read_is_kept_without_it_and_named(memory):
    report = take(memory, f"{HEADER}\n1,2025-03-14,Lamp,#DIV/0!\n")
    assert (report.added, report.skipped, memory.events()[0].price) == (1, 0, None)
    assert report.examples == ["line 2: its price cannot be read, so it is kept without one"]


@pytest.mark.parametrize("files", [(ORDERS, REFUNDS), (REFUNDS, ORDERS)], ids=["orders first", "refunds first"])
def test_a_refund_finds_its_item_by_the_sum_and_says_when_it_cannot(memory, files):
    *_, report = (take(memory, text) for text in files)
    assert returned(memory) == ["Fjell boots"]
    assert "In 1 order of several items" in report.notices[0]
    assert (take(memory, ORDERS).added, returned(memory)) == (0, ["Fjell boots"])


def test_a_return_request_names_the_item_and_is_forgotten_with_its_order(engine, memory):
    for text in (ORDERS, REFUNDS):
        take(memory, text)
    assert take(memory, RETURN_REQUESTS).notices == []
    assert (returned(memory), take(memory, RETURN_REQUESTS).added) == (["Fjell boots", "Blue mug"], 0)
    memory.forget(site="amazon.de")
    assert memory.events() == []


def test_an_exchange_is_a_return_and_one_that_was_called_off_is_none(memory):
    take(memory, ORDERS)
    assert take(memory, RETURNS_STATUS).examples == []
    assert returned(memory) == ["Brisk kettle, 1.7 l", "Fjell boots"]


def test_a_table_of_orders_may_itself_say_what_went_back(memory):
    rows = [
        "1,2025-03-14,Lamp,30,Returned,,",
        "2,2025-03-15,Rug,50,Closed,50,2025-04-15",
        "3,2025-03-16,Mug,9,Closed,0,",
    ]
    rows += ["3,2025-03-16,Voucher,-8,Closed,,", "4,2025-03-17,Hat,20,Closed,,", "4,2025-03-27,Hat,-20,Closed,,"]
    take(memory, "\n".join([f"{HEADER},Status,Refund,Return date", *rows]))
    assert returned(memory) == ["Lamp", "Rug", "Hat"]


def test_a_report_of_refunds_holds_no_purchase():
    [event], _ = read(
        "Order ID,Order Date,Title,ASIN/ISBN,Refund Date,Refund Amount\n1,03/04/19,Desk,B1,03/09/19,$70\n"
    )
    assert (event.action, event.time.day, event.price) == ("cancel", 9, 70)


def test_an_order_that_is_already_stored_gains_its_category_and_no_number_is_kept(memory):
    take(memory, ORDERS.replace("Department", "Other"))
    assert take(memory, ORDERS).added == 0
    assert memory.events()[0].attributes == {"category": "Kitchen"}
    assert not any("302-" in event.model_dump_json() for event in memory.events())
