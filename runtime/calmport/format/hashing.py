"""The content hash: a SHA-256 of a document's values, whatever their layout or spelling."""

import hashlib
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from calmport.format.migration import oldest_form


def content_hash(document: dict[str, Any]) -> str:
    values = {key: value for key, value in oldest_form(document).items() if key != "content_hash"}
    digest = hashlib.sha256()
    _encode(values, digest.update)
    return digest.hexdigest()


def _encode(value: Any, write: Callable[[bytes], None]) -> None:
    if isinstance(value, str):
        encoded = value.encode()
        write(struct.pack(">cQ", b"s", len(encoded)) + encoded)
    elif isinstance(value, dict):
        write(struct.pack(">cQ", b"o", len(value)))
        for key in sorted(value):
            _encode(key, write)
            _encode(value[key], write)
    elif value is None or isinstance(value, bool):
        write({None: b"n", True: b"t", False: b"f"}[value])
    elif not isinstance(value, list):
        write(struct.pack(">cd", b"d", value + 0.0))  # adding zero makes -0 and 0 one value
    elif set(map(type, value)) <= {float, int}:
        write(struct.pack(">cQ", b"v", len(value)))
        write((np.array(value, dtype=np.float64) + 0.0).astype(">f8").tobytes())
    else:
        write(struct.pack(">cQ", b"a", len(value)))
        for item in value:
            _encode(item, write)
