"""The language of a text."""

import re

from turbohtml.detect import detect_language

_WINDOWS = 6
_WINDOW = 500  # Characters.
_MIN_LETTERS = 20
_MIN_CONFIDENCE = 0.8
# Chinese, Japanese and Korean say in one character what takes a Latin script about this many.
_CJK_WEIGHT = 4
_CJK = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
# A word of prose holds none of the marks of code, paths, options and numbers.
_CODE = re.compile(r"[\d_=/\\<>{}\[\]$@#%&|+]|\w[.:(]+\w|^-|[a-z][A-Z]")
# The detector answers in ISO 639-3.
_PAIRS = """
    afr:af aka:ak amh:am ara:ar aze:az bel:be ben:bn bul:bg cat:ca ces:cs cmn:zh cym:cy dan:da deu:de ell:el
    eng:en epo:eo est:et fin:fi fra:fr guj:gu heb:he hin:hi hrv:hr hun:hu hye:hy ind:id ita:it jav:jv jpn:ja
    kan:kn kat:ka khm:km kor:ko lat:la lav:lv lit:lt mal:ml mar:mr mkd:mk mya:my nep:ne nld:nl nob:nb ori:or
    pan:pa pes:fa pol:pl por:pt ron:ro rus:ru sin:si slk:sk slv:sl sna:sn spa:es srp:sr swe:sv tam:ta tel:te
    tgl:tl tha:th tuk:tk tur:tr ukr:uk urd:ur uzb:uz vie:vi yid:yi zul:zu
"""
_TWO_LETTERS = dict(pair.split(":") for pair in _PAIRS.split())


def detect(text: str) -> str | None:
    """Return the language's ISO 639-1 code, or None if the text is too short or too mixed to tell."""
    sample = _sample(text)
    prose = " ".join(word for word in _CJK.sub(" ", sample).split() if not _CODE.search(word))
    cjk = "".join(_CJK.findall(sample))
    # The detector goes by the script with the most characters, so a few English terms would outvote these.
    weight, chosen = max((len(cjk) * _CJK_WEIGHT, cjk), (sum(map(str.isalpha, prose)), prose))
    if weight < _MIN_LETTERS:
        return None
    match = detect_language(chosen)
    if match.language is None or match.confidence < _MIN_CONFIDENCE:
        return None
    return _TWO_LETTERS.get(match.language, match.language)


def _sample(text: str) -> str:
    """Take from all through the text, since it may open with an abstract in another language, or with code."""
    if len(text) <= _WINDOWS * _WINDOW:
        return text
    step = len(text) // _WINDOWS
    return " ".join(text[n * step : n * step + _WINDOW] for n in range(_WINDOWS))
