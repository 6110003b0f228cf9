# A project's tracker and wiki: Trac on SQLite.
venv/bin/trac-admin environment initenv Project sqlite:db/trac.db
mkdir project
cat > project/wsgi.py <<END
import os

from trac.web.main import dispatch_request as application

os.environ["TRAC_ENV"] = "$PWD/environment"
END
venv/bin/python "$SOURCE/fill.py"
