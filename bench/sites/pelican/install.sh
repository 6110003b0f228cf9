# A static blog: Pelican with its default theme, and whole posts in every list.
cat > pelicanconf.py <<'END'
import os

SITENAME = "Blog"
SITEURL = os.environ["URL"]
TIMEZONE = "UTC"
DEFAULT_PAGINATION = 10  # What pelican-quickstart offers.
SUMMARY_MAX_LENGTH = None
END
venv/bin/python "$SOURCE/fill.py"
venv/bin/pelican content --settings pelicanconf.py --output www --fatal errors
