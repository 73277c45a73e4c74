"""Detect the encoding of a text file. Windows tools often write UTF-16."""

import codecs
import re

# The UTF-32 marks come first, because one of them starts with a UTF-16 mark.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_TWO_ASCII_CHARACTERS = {rb"([^\0]\0){2}": "utf-16-le", rb"(\0[^\0]){2}": "utf-16-be"}
BOM = "\ufeff"


def detect_encoding(start: bytes) -> str:
    """Return the codec for a file that starts with these bytes. The codec keeps a byte order mark as text."""
    if b"\0" not in start:
        return "utf-8"
    marked = (codec for mark, codec in _BYTE_ORDER_MARKS.items() if start.startswith(mark))
    unmarked = (codec for pattern, codec in _TWO_ASCII_CHARACTERS.items() if re.match(pattern, start))
    return next(marked, None) or next(unmarked, "utf-8")
