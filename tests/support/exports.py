"""Small exports with the columns that the services write. Everything in them is invented."""

# ruff: noqa: E501 (a row of a table is one line)

import json

ORDERS = """\
ASIN,Currency,Department,Order Date,Order ID,Order Status,Product Name,Shipping Address,Unit Price,Website
B0KETTLE01,EUR,Kitchen,2025-03-14T12:00:00Z,302-0000000-0000001,Closed,"Brisk kettle, 1.7 l",4 Hidden Lane,39.9,Amazon.de
B0SOCKS001,EUR,Clothing,2025-03-20T12:00:00Z,302-0000000-0000002,Closed,Fjell wool socks,4 Hidden Lane,12.5,Amazon.de
B0BOOTS001,EUR,Shoes,2025-03-20T12:00:00Z,302-0000000-0000002,Closed,Fjell boots,4 Hidden Lane,120,Amazon.de
B0MUGRED01,EUR,Kitchen,2025-03-25T12:00:00Z,302-0000000-0000003,Closed,Red mug,4 Hidden Lane,9.5,Amazon.de
B0MUGBLUE1,EUR,Kitchen,2025-03-25T12:00:00Z,302-0000000-0000003,Closed,Blue mug,4 Hidden Lane,9.5,Amazon.de
"""
REFUNDS = """\
Creation Date,Currency,Direct Debit Refund Amount,Order ID,Payment Status,Refund Amount,Refund Date,Reversal Reason,Website
2025-04-13T09:00:00Z,EUR,0,302-0000000-0000001,Completed,4.5,2025-04-13T10:00:00Z,Arrived late,Amazon.de
2025-04-14T09:00:00Z,EUR,0,302-0000000-0000002,Completed,128.4,2025-04-14T10:00:00Z,Customer return,Amazon.de
2025-04-15T09:00:00Z,EUR,0,302-0000000-0000003,Completed,9.5,2025-04-15T10:00:00Z,Customer return,Amazon.de
"""
RETURN_REQUESTS = """\
ASIN,Order ID,Product Name,Return Reason Code
B0MUGBLUE1,302-0000000-0000003,Blue mug,CR-UNWANTED_ITEM
"""
RETURNS_STATUS = """\
Date of Return,Order ID,Return Amount,Return Creation Date,Return Receivable State,Return Resolution
2025-04-13T09:00:00Z,302-0000000-0000002,120,2025-04-13T08:00:00Z,Completed,Refund
Not Available,302-0000000-0000001,No Refund,2025-04-14T08:00:00Z,Not Available,Exchange
2025-04-15T09:00:00Z,302-0000000-0000003,19,2025-04-15T08:00:00Z,Cancelled,Refund
"""
GOODREADS = '''\
Book Id,Title,Author,ISBN,My Rating,Binding,Date Read,Date Added,Exclusive Shelf,My Review,Private Notes
11,"Salt Roads (Tides, #1)",Ada  Marsh,"=""0000000001""",5,Paperback,2025/03/14,2025/01/20,read,Slow.<br/>Good.,lent to Hidden
12,Glass Hours,Ben Öster,"=""""",1,Kindle Edition,,2025/02/21,read,,
13,The Ferry,Ada Marsh,"=""""",0,,,2025/02/22,to-read,,
'''
LETTERBOXD = {
    "watched.csv": "Date,Name,Year,Letterboxd URI\n2025-03-15,North Light,1998,https://boxd.it/aa\n",
    "watchlist.csv": "Date,Name,Year,Letterboxd URI\n2025-03-16,Ember,2021,https://boxd.it/bb\n",
    "likes/films.csv": "Date,Name,Year,Letterboxd URI\n2025-03-17,North Light,1998,https://boxd.it/aa\n",
    "ratings.csv": "Date,Name,Year,Letterboxd URI,Rating\n2025-03-17,North Light,1998,https://boxd.it/aa,4.5\n",
    "diary.csv": "Date,Name,Year,Letterboxd URI,Rating,Rewatch,Tags,Watched Date\n"
    '2025-03-20,"Rain, Again",2004,https://boxd.it/cc,1.5,,,2025-03-18\n',
    "deleted/diary.csv": "Date,Name,Year,Letterboxd URI,Watched Date\n2025-03-21,Oops,2000,https://boxd.it/dd,\n",
}
NETFLIX_SHORT = 'Title,Date\n"Harbour: The Inquiry: Season 2: Low Tide","3/14/25"\n"Ember","3/2/25"\n": ","3/1/25"\n'
NETFLIX_FULL = """\
Profile Name,Start Time,Duration,Attributes,Title,Supplemental Video Type,Device Type,Country
Ana,2025-03-14 12:00:00,00:45:10,,Harbour: Season 1: Fog (Episode 3),,Hidden TV,PT (Portugal)
Ana,2025-03-14 11:58:00,00:00:30,,Ember (Trailer),TRAILER,Hidden TV,PT (Portugal)
Ana,2025-03-14 11:50:00,00:00:05,,North Light,,Hidden TV,PT (Portugal)
Kids,2025-03-15 08:00:00,00:20:00,,Duck Patrol,,Hidden TV,PT (Portugal)
"""
NETFLIX_RATINGS = """\
Profile Name,Title Name,Rating Type,Star Value,Thumbs Value,Device Model,Event Utc Ts
Ana,Harbour,thumb,,2,Hidden TV,2025-03-16 12:00:00
Ana,Ember,thumb,,1,Hidden TV,2025-03-17 12:00:00
Ana,North Light,thumb,,0,Hidden TV,2025-03-18 12:00:00
"""
SPOTIFY_SHORT = json.dumps(
    [
        {"endTime": "2025-03-14 12:00", "artistName": "Mira Vale", "trackName": "Kites", "msPlayed": 201000},
        {"endTime": "2025-03-14 12:01", "artistName": "Mira Vale", "trackName": "Skipped", "msPlayed": 4000},
        {"endTime": "2025-03-14 13:00", "podcastName": "Deep Soil", "episodeName": "Worms", "msPlayed": 900000},
    ],
    indent=1,
)
_PLAY = {
    "ts": "2025-03-14T12:00:00Z",
    "ms_played": 201000,
    "ip_addr": "Hidden",
    "master_metadata_track_name": "Kites",
    "master_metadata_album_artist_name": "Mira Vale",
    "master_metadata_album_album_name": "Updraft",
    "spotify_track_uri": "spotify:track:0aB1",
    "episode_name": None,
    "incognito_mode": False,
}
SPOTIFY_FULL = json.dumps([_PLAY, _PLAY | {"ts": "2025-03-14T13:00:00Z", "incognito_mode": True}], indent=1)


def video(title, channel=None, *, number=0, details=None):
    row = {"header": "YouTube", "title": title, "titleUrl": f"https://www.youtube.com/watch?v=v{number}"}
    if channel:
        row["subtitles"] = [{"name": channel, "url": "https://www.youtube.com/channel/UC1"}]
    return row | {"time": f"2025-03-14T12:0{number}:00Z"} | ({"details": [{"name": details}]} if details else {})


YOUTUBE = json.dumps(
    [
        video("Watched Darning a sock", "Mend It"),
        video("Watched Kites", "Mira Vale - Topic", number=1),
        video("Watched Buy a sofa", number=2, details="From Google Ads"),
        video("Disliked Loud pranks", "Prank Barn", number=3),
    ],
    indent=1,
)


def activity_page(*entries):
    """Each entry is its lines, and then any details."""
    cells = "".join(
        '<div class="outer-cell mdl-cell"><div class="mdl-grid"><div class="header-cell"><p>YouTube<br></p></div>'
        f'<div class="content-cell mdl-cell">{body}</div><div class="content-cell mdl-cell"></div>'
        f'<div class="content-cell mdl-cell"><b>Products:</b><br>&emsp;YouTube<br>{"".join(details)}'
        '<b>Locations:</b><br>&emsp;At <a href="https://www.google.com/maps/@?center=Hidden">this area</a><br>'
        "</div></div></div>\n"
        for body, *details in entries
    )
    return f'<html><head><style>.mdl-grid{{}}</style></head><body><div class="mdl-grid">\n{cells}</div></body></html>\n'


def watched(time, name="Darning a sock", channel="Mend It", number=0):
    by = f'<a href="https://www.youtube.com/channel/UC1">{channel}</a><br>' if channel else ""
    return f'Watched&nbsp;<a href="https://www.youtube.com/watch?v=v{number}">{name}</a><br>{by}{time}<br>'


YOUTUBE_HTML = activity_page(
    [watched("Mar 14, 2025, 1:00:00\u202fPM CET")],
    [watched("Mar 14, 2025, 1:02:00\u202fPM CET", "Buy a sofa", None, 2), "<b>Details:</b><br>From Google Ads<br>"],
    [
        'Searched for <a href="https://www.google.com/search?q=caf%C3%A9&amp;x=1">café</a><br>Mar 14, 2025, 2:00:00 PM CET'
    ],
)

TEXTS = {
    "orders.csv": ORDERS,
    "refunds.csv": REFUNDS,
    "requests.csv": RETURN_REQUESTS,
    "returns.csv": RETURNS_STATUS,
    "books.csv": GOODREADS,
    "diary.csv": LETTERBOXD["diary.csv"],
    "short.csv": NETFLIX_SHORT,
    "full.csv": NETFLIX_FULL.replace("Kids", "Ana"),
    "thumbs.csv": NETFLIX_RATINGS,
    "plays.json": SPOTIFY_SHORT,
    "extended.json": SPOTIFY_FULL,
    "videos.json": YOUTUBE,
    "videos.html": YOUTUBE_HTML,
    "visits.csv": "DateTime,NavigatedToUrl,PageTitle\n2025-03-14T12:00:00Z,https://a.example/s?q=mug&sort=price,Mugs é\n",
    "chrome.json": '{"Browser History": [{"url": "https://a.example/", "title": "A", "time_usec": 1741953600000000}]}',
    "native.jsonl": '{"time": "2025-03-14T12:00:00Z", "action": "purchase", "url": "https://a.example/", "price": 9.5, '
    '"target": {"name": "Buy"}, "attributes": {"brand": "Fjell"}, "rating": 4, "order": "1"}\n',
    "bank.json": '{"memory_bank": [{"timestamp": "2025-03-14 12:00:00", "type": "purchase", "object": "A mug", '
    '"website": "a.example"}]}',
    "recording.json": '{"steps": [{"type": "navigate", "url": "https://a.example/"}, {"type": "change", "value": "mug", '
    '"selectors": [["aria/Search"]], "assertedEvents": [{"type": "navigation", "url": "https://a.example/s"}]}]}',
    "agent.json": '{"history": [{"model_output": {"action": [{"input_text": {"index": 1, "text": "mug"}}]}, '
    '"result": [{}], "state": {"url": "https://a.example/", "interacted_element": [{"attributes": {"name": "q"}}]}, '
    '"metadata": {"step_start_time": 1741953600}}]}',
}
"""One of each text format."""
