"""One request for one lease. Library errors become values here."""
