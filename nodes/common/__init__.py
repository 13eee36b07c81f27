"""What several roles use. It imports none of them."""
