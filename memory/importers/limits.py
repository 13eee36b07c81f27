"""Size limits for imports, each well above what real histories need. docs/importing.md lists them."""

MEGABYTE = 2**20

# Ten years of heavy browsing make a Takeout file of about 1 GB.
MAX_FILE_BYTES = 8 * 1024 * MEGABYTE
# One row is held in memory. The largest real ones are steps of browser-use with a screenshot inside.
MAX_ROW_BYTES = 16 * MEGABYTE
# Real formats nest fewer than ten levels.
MAX_JSON_NESTING = 64
# A history compresses about 10:1, and a mostly empty database 100:1. Deflate cannot exceed 1,032:1.
MAX_COMPRESSION_RATIO = 300
# The ratio is not checked below this size: the expansion is harmless, and small databases exceed any ratio.
MIN_ZIP_BOMB_BYTES = 16 * MEGABYTE
# A whole Takeout with photos has some 100,000 files.
MAX_FILES = 500_000
# A recording is read whole, to find its secrets wherever they recur. Long ones have hundreds of steps.
MAX_STEPS = 100_000
# A BrowserGym step holds several copies of the page, which come to a few MB.
MAX_PICKLE_BYTES = 128 * MEGABYTE
