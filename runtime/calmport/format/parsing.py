"""A file's bytes to plain JSON values, within limits that are checked before any parsing."""

import json
import os
import re
from collections import Counter
from typing import Any

from calmport.atomic import PathLike
from calmport.errors import ModelFileError
from calmport.spec import limits


def read_contents(path: PathLike) -> bytes:
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        _check_length(size)
        return file.read(size or limits.MAX_FILE_BYTES + 1)  # a pipe has no size


def parse(text: str | bytes) -> Any:
    contents = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    check_size(contents)
    try:
        return json.loads(contents, object_pairs_hook=_object)
    except RecursionError:
        raise ModelFileError("the file is nested too deeply to be a model") from None
    except ValueError as error:
        raise ModelFileError(f"not valid JSON: {error}") from None


def check_size(contents: bytes) -> None:
    _check_length(len(contents))
    _check_count("values", contents.count(b","), limits.MAX_VALUES)
    brackets = contents.count(b"[") + contents.count(b"{")
    _check_count("lists and objects", brackets, limits.MAX_BRACKETS)
    if brackets > limits.MAX_CURVES:
        curves = sum(1 for _ in re.finditer(rb'"scores"\s*:\s*\[', contents))
        _check_count("curves", curves, limits.MAX_CURVES)


def _check_count(what: str, count: int, limit: int) -> None:
    if count > limit:
        raise ModelFileError(f"the file has too many {what}; the limit is {limit:,}")


def _check_length(size: int) -> None:
    if size > limits.MAX_FILE_BYTES:
        mebibytes = limits.MAX_FILE_BYTES >> 20
        raise ModelFileError(f"the file is too large; the limit is {mebibytes} MiB")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # Readers disagree on which of two equal keys wins, so an auditor could see another model.
    fields = dict(pairs)
    if len(fields) < len(pairs):
        repeated, _ = Counter(key for key, _ in pairs).most_common(1)[0]
        raise ValueError(f"the key {repeated!r:.60} is repeated")
    return fields
