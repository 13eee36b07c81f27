"""Whether a constraint is seen to hold on a page."""
