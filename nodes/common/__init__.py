"""Code that several roles share. It imports none of them."""
