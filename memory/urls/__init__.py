"""Reading choices out of any site's URLs, and writing them back."""
