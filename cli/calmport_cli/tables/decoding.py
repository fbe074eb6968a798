"""A text file as pieces of bounded size."""

import codecs
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import BinaryIO

from calmport import InputError
from calmport_cli.messages import note

PIECE_BYTES = 4 * 2**20
MAX_ROW_CHARACTERS = 16 * 2**20
ROW_LIMIT = "a row may hold up to 16 MB"

# Other encodings are too easily confused with these to be taken without being asked for.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


def whole_lines(stream: BinaryIO, encoding: str | None, source: str) -> Iterator[str]:
    """The text, in pieces that each end with a line."""
    rest = ""
    for piece in _decoded(stream, encoding, source):
        text = (rest + piece).removeprefix("\ufeff")
        end = (text.rfind("\n") + 1) or (text.rfind("\r") + 1)
        rest = text[end:]
        if len(rest) > MAX_ROW_CHARACTERS:
            raise InputError(f"{source} has a line that is too long: {ROW_LIMIT}")
        if end:
            yield text[:end]
    if rest:
        yield rest + "\n"


def _decoded(stream: BinaryIO, encoding: str | None, source: str) -> Iterator[str]:
    pieces = iter(partial(stream.read, PIECE_BYTES), b"")
    for data in pieces:
        found = encoding or _encoding_of(data, source)
        # A file's first accent may come very late, so ASCII is an answer for one piece only.
        rest = () if found == "ascii" else pieces
        try:
            yield from codecs.iterdecode(chain([data], rest), found)
        except UnicodeError:
            raise InputError(
                f"{source} is not all {found} text; name its encoding with --encoding"
            ) from None


def _encoding_of(data: bytes, source: str) -> str:
    import chardet

    encoding = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data))["encoding"]
    if encoding is None:
        raise InputError(f"{source} does not look like text; give its --format or its --encoding")
    if not encoding.lower().startswith(("ascii", "utf")):
        note(f"Reading {source} as {encoding} text; --encoding names another.")
    return encoding
