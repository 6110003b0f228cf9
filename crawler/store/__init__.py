"""The crawl folder: state, archive, and the commit that binds them. All SQL lives here."""
