"""A short signature of a text. Two signatures agree in about the share of phrases that their texts share."""

import re
from hashlib import shake_128
from zlib import crc32

import numpy as np

_LENGTH = 120  # Values, of four bytes each.
_PHRASE = 5  # Words.
_FEWEST_WORDS = 50  # In a shorter text, the few words that differ may be all that it has to say.
_CHUNK = 1024  # Phrases at a time, which keeps the table of their hashes in the processor's cache.
# Thai, Lao, Burmese, Khmer, Japanese and Chinese have no spaces, so each character stands for a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W{_UNSPACED}]+|[{_UNSPACED}]")
_MULTIPLIERS = np.frombuffer(shake_128(b"minhash").digest(8 * _LENGTH), "<u8") | np.uint64(1)


def signature(text: str) -> bytes | None:
    """None if the text is too short to be judged alike."""
    words = np.fromiter(map(crc32, map(str.encode, _WORD.findall(text.casefold()))), np.uint64)
    if len(words) < _FEWEST_WORDS:
        return None
    phrases = np.lib.stride_tricks.sliding_window_view(words, _PHRASE) @ _MULTIPLIERS[:_PHRASE]
    phrases ^= phrases >> np.uint64(32)
    chunks = (phrases[start : start + _CHUNK] for start in range(0, len(phrases), _CHUNK))
    least = np.min([np.outer(chunk, _MULTIPLIERS).min(axis=0) for chunk in chunks], axis=0)
    # The top bits of a minimum are nearly all zero, so it is the middle ones that tell two apart.
    return bytes((least >> np.uint64(16)).astype("<u4").tobytes())
