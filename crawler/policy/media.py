"""Which kinds of document we ask for, and which we read once their headers have come."""

from collections.abc import Collection

HTML = frozenset({"text/html", "application/xhtml+xml"})

_FAMILIES = frozenset({"image", "video", "audio"})
_OFFICE = "application/vnd.openxmlformats-officedocument."
_BINARY = {
    extension: media_type
    for media_type, extensions in {
        "image/jpeg": "jpg jpeg",
        "image/png": "png",
        "image/gif": "gif",
        "image/webp": "webp",
        "image/avif": "avif",
        "image/svg+xml": "svg",
        "image/tiff": "tif tiff",
        "image/bmp": "bmp",
        "image/x-icon": "ico",
        "audio/mpeg": "mp3",
        "audio/mp4": "m4a",
        "audio/ogg": "ogg opus",
        "audio/wav": "wav",
        "audio/flac": "flac",
        "video/mp4": "mp4 m4v",
        "video/webm": "webm",
        "video/mpeg": "mpg mpeg",
        "video/quicktime": "mov",
        "video/x-msvideo": "avi",
        "video/x-matroska": "mkv",
        "font/woff2": "woff2",
        "font/woff": "woff",
        "font/ttf": "ttf",
        "application/pdf": "pdf",
        "application/epub+zip": "epub",
        "application/msword": "doc",
        "application/vnd.ms-excel": "xls",
        "application/vnd.ms-powerpoint": "ppt",
        _OFFICE + "wordprocessingml.document": "docx",
        _OFFICE + "spreadsheetml.sheet": "xlsx",
        _OFFICE + "presentationml.presentation": "pptx",
        "application/vnd.oasis.opendocument.text": "odt",
        "application/zip": "zip",
        "application/gzip": "gz tgz",
        "application/x-tar": "tar",
        "application/octet-stream": "7z apk bin bz2 deb dmg exe iso jar msi rar rpm swf whl xz zst",
    }.items()
    for extension in extensions.split()
}


def wanted(media_type: str, types: Collection[str]) -> bool:
    """A document of no stated type is taken for HTML, as a browser would take it."""
    if "/" not in media_type:
        media_type = "text/html"
    return media_type in types or media_type.partition("/")[0] + "/*" in types or "*/*" in types


def accept(types: Collection[str]) -> str:
    """The Accept header. Some servers send Markdown in place of a page to whoever names another text type."""
    named = [each for each in types if each in HTML] if wanted("text/html", types) else list(types)
    return ", ".join([*(named or ["text/html"]), "*/*;q=0.8"])


def families(types: Collection[str]) -> frozenset[str]:
    """Which of image, video and audio are among `types`, in whole or in part."""
    named = {each.partition("/")[0] for each in types}
    return _FAMILIES if "*" in named else _FAMILIES & named


def is_media(media_type: str, types: Collection[str]) -> bool:
    """For a file that a page shows. Object stores often serve those as mere bytes."""
    family = media_type.partition("/")[0]
    return media_type.endswith("/octet-stream") or (family in _FAMILIES and wanted(media_type, types))


def worth_asking(target: str, types: Collection[str]) -> bool:
    name = target.partition("?")[0].rpartition("/")[2]
    _, dot, extension = name.rpartition(".")
    media_type = _BINARY.get(extension.lower()) if dot else None
    # A wiki's File:Oak.jpg is a page about a picture.
    return media_type is None or ":" in name or wanted(media_type, types) or name.startswith("sitemap")


def may_be_sitemap(media_type: str, *, is_named: bool, feeds: bool) -> bool:
    """Only the body can tell a sitemap. This says when it is worth looking.

    `is_named`: it is a seed, or has "sitemap" in its URL. With `feeds`, any XML is worth it.
    """
    if media_type in HTML or media_type.startswith("image/"):
        return False
    if not is_named:
        return feeds and media_type.endswith("xml")
    return not media_type or media_type.endswith(("xml", "gzip", "octet-stream", "text/plain"))
