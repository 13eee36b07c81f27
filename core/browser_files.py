"""Files that a browser leaves on disk, and that forgetting has to find. Blocking."""

MOVED_PROFILE = "asusual-profile-"
"""How a lasting profile's name starts if it is kept outside the user's folder, behind a link."""
