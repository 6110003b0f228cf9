"""Rows as a folder of Markdown files."""

import json
import re
import unicodedata
from collections.abc import Iterable
from hashlib import blake2b
from pathlib import Path
from urllib.parse import unquote

from crawler import disk
from crawler.errors import CrawlError
from crawler.export.formats import Columns, Row, fit
from crawler.policy import urls

_LONGEST_SLUG = 100  # Bytes. File systems allow a name 255.
_YAML_WORDS = frozenset({"y", "n", "yes", "no", "on", "off", "true", "false", "null"})
_YAML_BREAKS = {code: f"\\u{code:04x}" for code in (0x2028, 0x2029, 0xFEFF)}  # JSON leaves these bare.


def write(folder: Path, columns: Columns, rows: Iterable[Row]) -> None:
    with disk.writing(folder):
        folder.mkdir(exist_ok=True)
        for row in rows:
            cells = dict(zip(columns, row, strict=True))
            _put(folder / name_of(cells["url"]), _document(cells))


def name_of(url: str) -> Path:
    """Such as `example.org/blog-oaks-5d41402abc4b.md`.

    Folders are only at the first level and files at the second, so no name is both. The hash tells apart URLs
    that differ only in what a slug loses: case, punctuation, the scheme or a long tail.
    """
    origin, target = urls.split(url)
    site = _slug(origin.partition("://")[2], r"[^\w.]+") or "host"
    page = _slug(unquote(target), r"\W+") or "index"
    return Path(site, f"{page}-{blake2b(url.encode(), digest_size=6).hexdigest()}.md")


def _slug(text: str, unfit: str) -> str:
    slug = re.sub(unfit, "-", unicodedata.normalize("NFKC", text).lower())
    return slug.encode()[:_LONGEST_SLUG].decode(errors="ignore").strip("-.")


def _document(cells: dict[str, object]) -> str:
    front = "".join(f"{_key(name)}: {_scalar(value)}\n" for name, value in cells.items() if name != "text")
    return f"---\n{front}---\n\n{fit(str(cells['text']))}\n"


def _key(name: str) -> str:
    return f'"{name}"' if name.lower() in _YAML_WORDS else name


def _scalar(value: object) -> str:
    """JSON is YAML too. It keeps each value on one line, so none can end the front matter."""
    fitted = fit(value) if isinstance(value, str) else value
    return json.dumps(fitted, ensure_ascii=False).translate(_YAML_BREAKS)


def _put(path: Path, document: str) -> None:
    """Unlike `disk.replace`, it follows no link, and does not wait for the disk after each of many files."""
    if path.parent.is_symlink():
        raise CrawlError(f"cannot write into {path.parent}: it is a link, which may lead out of the folder")
    path.parent.mkdir(exist_ok=True)
    with disk.drafting(path) as draft:
        with draft.open("xb") as file:
            file.write(document.encode())
        draft.replace(path)
