"""The content hash: a SHA-256 of a document's values, whatever their layout or spelling."""

import hashlib
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np

from calmport.format.migration import oldest_form


def content_hash(document: dict[str, Any]) -> str:
    values = {key: value for key, value in oldest_form(document).items() if key != "content_hash"}
    digest = hashlib.sha256()
    for piece in _pieces(values):
        digest.update(piece)
    return digest.hexdigest()


def _pieces(value: Any) -> Iterator[bytes]:
    if value is None or isinstance(value, bool):
        yield {None: b"n", True: b"t", False: b"f"}[value]
    elif isinstance(value, str):
        encoded = value.encode()
        yield struct.pack(">cQ", b"s", len(encoded)) + encoded
    elif isinstance(value, dict):
        yield struct.pack(">cQ", b"o", len(value))
        for key in sorted(value):
            yield from _pieces(key)
            yield from _pieces(value[key])
    elif not isinstance(value, list):
        yield struct.pack(">cd", b"d", value + 0.0)  # adding zero makes -0 and 0 one value
    elif set(map(type, value)) <= {float, int}:
        yield struct.pack(">cQ", b"v", len(value))
        yield (np.array(value, dtype=np.float64) + 0.0).astype(">f8").tobytes()
    else:
        yield struct.pack(">cQ", b"a", len(value))
        for item in value:
            yield from _pieces(item)
