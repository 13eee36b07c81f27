"""The same requests on histories of 100 to 100,000 events, in which most of what resembles the answer is not it."""
