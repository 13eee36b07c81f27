"""Skills: learned from the user's trails, kept from verified runs, or taught by one showing."""
