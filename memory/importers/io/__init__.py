"""Low-level reading that knows no history format: folders and zips, text encodings, JSON streams and SQLite copies."""
