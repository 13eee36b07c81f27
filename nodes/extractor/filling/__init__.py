"""Values for open slots, counted in the free text of purchases, bookings, searches and reviews."""
