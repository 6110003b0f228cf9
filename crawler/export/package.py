"""The container of a WACZ: a ZIP file whose manifest has the hash of each entry (WACZ 1.1.1, 5.2)."""

import json
import struct
import time
from collections.abc import Iterable
from hashlib import sha256
from pathlib import PurePosixPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from crawler import __version__
from crawler.store.warc import timestamp

_MANIFEST = "datapackage.json"
_LEVEL = 3  # On text, the usual level takes three times as long to save a few bytes in a hundred.


class Package:
    """Owns the list of what has been written. It never seeks, so the file may be a pipe."""

    def __init__(self, file: ZipFile) -> None:
        self._file = file
        self._resources: list[dict[str, object]] = []

    def add(self, path: str, pieces: Iterable[bytes]) -> None:
        self._resources.append({"name": PurePosixPath(path).name, "path": path} | self._write(path, pieces))

    def finish(self, title: str) -> None:
        manifest = {
            "profile": "data-package",
            "wacz_version": "1.1.1",
            "title": title,
            "created": timestamp(time.time()),
            "software": f"Amble {__version__}",
            "resources": self._resources,
        }
        written = self._write(_MANIFEST, [json.dumps(manifest, indent=2).encode()])
        digest = {"path": _MANIFEST, "hash": written["hash"]}
        self._write("datapackage-digest.json", [json.dumps(digest).encode()])

    def _write(self, path: str, pieces: Iterable[bytes]) -> dict[str, object]:
        info, hashed = ZipInfo(path, time.gmtime()[:6]), sha256()
        info.compress_type = ZIP_STORED if path.endswith(".gz") else ZIP_DEFLATED  # Those are read by offset.
        info.compress_level = _LEVEL
        info.external_attr = 0o644 << 16
        # An entry's own header has a ZIP64 field, as its size is not yet known. ReplayWeb.page skips that only
        # if the directory has an extra field too, so each entry gets the one for a Unix time.
        info.extra = struct.pack("<2sHBL", b"UT", 5, 1, int(time.time()))
        with self._file.open(info, "w", force_zip64=True) as entry:
            for piece in pieces:
                entry.write(piece)
                hashed.update(piece)
        return {"hash": f"sha256:{hashed.hexdigest()}", "bytes": info.file_size}
