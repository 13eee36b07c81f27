import gzip
import json
import tracemalloc
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asusual.core.errors import HistoryFileError
from asusual.memory.importers import detect, limits
from asusual.memory.importers.detect import open_history
from asusual.memory.importers.io import files, sqlite_snapshot

from support.history_files import NOON, UNIX_MICROS, add_visit, chrome, database_of, read, urls

A, B = "https://a.example/", "https://b.example/"
HTML = '<html class=mdl-js><div class="outer-cell"><div class="content-cell">x<br>14 Ara 2025</div>'
TAKEOUT = {
    "Takeout/Chrome/Historique.json": json.dumps({"Browser History": [{"url": A, "time_usec": UNIX_MICROS}]}),
    "Takeout/Mon activité/MonActivité.json": json.dumps([{"header": "h", "titleUrl": B, "time": "2025-03-14"}]),
    "Takeout/Mon activité/YouTube/MonActivité.html": HTML,
    "Takeout/Enregistré/Lieux.csv": "date,url\n2025-03-14,https://maps.example/home\n",
    "Takeout/Photos/a.jpg": b"\xff\xd8\xff\xe0" + bytes(range(256)),
    "Takeout/Photos/a.jpg.json": '{"title": "a.jpg", "people": [{"name": "Sam"}]}',
    "Takeout/empty.txt": "",
}


def zipped(members, path="takeout.zip"):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return Path(path)


@pytest.mark.parametrize("form", ["zip", "folder", "folder of zips"])
def test_takeout_gives_its_histories_and_names_what_it_left_out(form, tmp_path):
    (path := tmp_path / "download").mkdir()
    if form == "folder":
        zipfile.ZipFile(zipped(TAKEOUT)).extractall(path)
    else:
        archive = zipped(TAKEOUT, path / "takeout-001.zip")
        path = archive if form == "zip" else path
    events, skipped = read(path)
    assert [event.url for event in events] == [A, B]
    assert [Path(it.where).name for it in skipped] == ["MonActivité.html", "Lieux.csv"]


def test_zipped_profile_includes_its_log(tmp_path):
    running = chrome(tmp_path / "History", [A], journal="WAL")
    add_visit(running, B)
    running.commit()
    assert urls(zipped({path.name: path.read_bytes() for path in tmp_path.glob("History*")})) == [A, B]


def test_passwords_in_a_profile_folder_are_not_even_copied(tmp_path, monkeypatch):
    chrome(tmp_path / "profile/History", [A]).close()
    database_of(tmp_path / "profile/Login Data", "CREATE TABLE logins (password)")
    copied, copy = set(), sqlite_snapshot._copy
    monkeypatch.setattr(sqlite_snapshot, "_copy", lambda file, *rest: (copied.add(file.path.name), copy(file, *rest)))
    assert (urls(tmp_path / "profile"), copied) == ([A], {"History"})


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Path("nowhere"), "nowhere: there is no such file"),
        (lambda: " \n", "empty"),
        (lambda: "Dear diary", "not a history"),
        (lambda: '{"Browser History": [{"url" 1', "JSON is damaged"),
        (lambda: "<html><p class=mdl-card>Dear diary", "not a history"),
        (lambda: HTML, "choosing JSON"),
        (lambda: zipped({"a.html": HTML}), "choosing JSON"),
        (lambda: gzip.compress(b"x"), "Unpack it"),
        (lambda: zipped({"[Content_Types].xml": ""}), "Save it as CSV"),
        (lambda: zipped({"notes.txt": "hello"}), "no history in it"),
        (lambda: zipped(TAKEOUT).read_bytes()[:-40], "archive is damaged"),
        (lambda: "[" * 1_000_000, "nested over 64"),
        (lambda: '[{"url": "' + "x" * limits.MAX_ROW_BYTES, "JSON is damaged"),
        (lambda: "a,b" * limits.MAX_ROW_BYTES, "only one line"),
        (lambda: zipped({"a.json": " " * 2 * limits.MIN_ZIP_BOMB_BYTES}), "expands over 300 times"),
    ],
)
def test_what_is_no_history_is_refused_with_its_cause(make, message):
    with pytest.raises(HistoryFileError, match=message):
        read(make())


def test_size_and_file_count_are_limited(monkeypatch):
    monkeypatch.setattr(detect, "MAX_FILE_BYTES", 10)
    monkeypatch.setattr(files, "MAX_FILES", 3)
    with pytest.raises(HistoryFileError, match="Split it"):
        read(TAKEOUT["Takeout/Chrome/Historique.json"])
    with pytest.raises(HistoryFileError, match="over 3 files"):
        read(zipped(TAKEOUT))


@pytest.mark.parametrize("kind", ["json", "lines", "table", "zip", "database"])
@given(data=st.data())
def test_damaged_file_gives_events_or_a_clear_error_and_never_a_crash(kind, data):
    if kind == "database" and not Path("db").exists():
        chrome(Path("db"), [A, B]).close()
    content = bytearray(
        {
            "json": lambda: TAKEOUT["Takeout/Chrome/Historique.json"].encode(),
            "lines": lambda: f'{{"time": "2025-03-14", "action": "visit", "url": "{A}"}}\n'.encode() * 2,
            "table": lambda: f'time,url,title\n14/03/2025 12:00,{A},"a, b"\n15/03/2025,{B},c\n'.encode(),
            "zip": lambda: zipped(dict(list(TAKEOUT.items())[:2])).read_bytes(),
            "database": Path("db").read_bytes,
        }[kind]()
    )
    written = [at for at, byte in enumerate(content) if byte or kind == "zip"]
    for at, byte in data.draw(st.lists(st.tuples(st.sampled_from(written), st.integers(0, 255)), max_size=4)):
        content[at] = byte
    with suppress(HistoryFileError):
        assert all(event.model_dump_json() for event in read(bytes(content))[0])


@pytest.mark.parametrize("frame", ['{"Browser History": [%s{}]}', "%s"], ids=["json", "table"])
def test_reading_holds_only_a_small_part_of_a_long_file(frame):
    title = "t" * 2000
    row = (
        f"{UNIX_MICROS},{A},{title}\n"
        if frame == "%s"
        else json.dumps({"url": A, "time_usec": UNIX_MICROS, "title": title}) + ","
    )
    size = Path("long").write_text(frame % (row * 4000))
    with open_history("long", zone=NOON.tzinfo) as source:
        tracemalloc.start()
        shares = {round(source.progress, 1) for _ in source}
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < size / 8
    assert len(shares) > 5
