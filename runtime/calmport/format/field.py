"""A JSON value that knows its path, so that every complaint can name it."""

import sys
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NoReturn

import numpy as np

from calmport.arrays import Floats, Ints
from calmport.errors import ModelFileError
from calmport.spec.limits import MAX_MAGNITUDE, MAX_TEXT_LENGTH

ANY_FINITE = sys.float_info.max


class Field:
    def __init__(self, value: Any, path: str = "") -> None:
        self.value = value
        self.path = path

    def fail(self, problem: str) -> NoReturn:
        raise ModelFileError(f"{self.path or 'the file'}: {problem}")

    def expect(self, holds: object, what: str) -> None:
        if not holds:
            raise self._mismatch(what)

    def only(self, *keys: str) -> Field:
        """An object with no key but these."""
        self.expect(isinstance(self.value, dict), "an object")
        for key in self.value:
            if key not in keys:
                self.fail(f"has a field that does not belong here: {key!r:.60}")
        return self

    def __contains__(self, key: str) -> bool:
        if not isinstance(self.value, dict):
            raise self._mismatch("an object")
        return key in self.value

    def __getitem__(self, key: str) -> Field:
        if key not in self:
            self.fail(f"lacks the field {key!r}")
        return Field(self.value[key], f"{self.path}.{key}" if self.path else key)

    def optional[T](self, key: str, read: Callable[[Field], T]) -> T | None:
        return read(self[key]) if key in self else None

    def items(self, least: int, most: int) -> list[Field]:
        self._sized(least, most)
        return [Field(item, f"{self.path}[{index}]") for index, item in enumerate(self.value)]

    def flag(self) -> bool:
        self.expect(isinstance(self.value, bool), "true or false")
        return bool(self.value)

    def text(self) -> str:
        self.expect(isinstance(self.value, str), "text")
        if len(self.value) > MAX_TEXT_LENGTH:
            self.fail(f"has {len(self.value):,} characters; the limit is {MAX_TEXT_LENGTH:,}")
        # C strings and SQL text cannot hold NUL, and UTF-8 cannot hold a lone surrogate.
        sound = "\0" not in self.value and self.value.encode(errors="ignore").decode() == self.value
        self.expect(sound, "valid Unicode with no NUL character")
        return str(self.value)

    def choice(self, options: Collection[str]) -> Any:
        known = isinstance(self.value, str) and self.value in options
        self.expect(known, f"one of {', '.join(options)}")
        return self.value

    def number(self, largest: float = MAX_MAGNITUDE) -> float:
        if not _fits(self.value, largest):
            raise self._mismatch(_finite(largest))
        return float(self.value) + 0.0

    def level(self, is_text: bool) -> str | float:
        return self.text() if is_text else self.number(ANY_FINITE)

    def count(self) -> int:
        whole = self.number(2.0**53) >= 0 and self.value % 1 == 0
        self.expect(whole, "a whole number, 0 or more")
        return int(self.value)

    def numbers(self, least: int, most: int, largest: float = MAX_MAGNITUDE) -> Floats:
        self._sized(least, most)
        with suppress(OverflowError):
            if set(map(type, self.value)) <= {float, int}:
                values = np.array(self.value, dtype=np.float64)
                if np.abs(values).max(initial=0.0) <= largest:
                    return values + 0.0
        # There is a fault, and its place has to be found.
        index = next(i for i, item in enumerate(self.value) if not _fits(item, largest))
        raise Field(self.value[index], f"{self.path}[{index}]")._mismatch(_finite(largest))

    def table(self, length: int, width: int) -> Floats:
        """A list of lists of numbers."""
        self._sized(length, length)
        if all(isinstance(row, list) and len(row) == width for row in self.value):
            with suppress(ModelFileError):  # all at once is quicker, but has no path for a fault
                cells = Field(list(chain.from_iterable(self.value)))
                return cells.numbers(0, length * width).reshape(length, width)
        return np.array([row.numbers(width, width) for row in self.items(length, length)])

    def counts(self, length: int) -> Ints:
        values = self.numbers(length, length, 2.0**53)
        self.each((values >= 0) & (values % 1 == 0), "must be a whole number, 0 or more")
        return values.astype(np.intp)

    def distinct(self, values: Sequence[object], what: str) -> None:
        """Fail if one of this list's `values` is repeated."""
        value, times = Counter(values).most_common(1)[0]
        if times > 1:
            self.fail(f"the {what} {value!r:.60} is repeated")

    def each(self, holds: np.ndarray, problem: str, first: int = 0) -> None:
        """Fail at the first item of this list where `holds` is false."""
        if not holds.all():
            Field(None, f"{self.path}[{first + int(holds.argmin())}]").fail(problem)

    def _mismatch(self, what: str) -> ModelFileError:
        kinds: dict[type, str] = {dict: "an object", list: "a list"}
        found = kinds.get(type(self.value)) or f"{self.value!r:.60}"
        return ModelFileError(f"{self.path or 'the file'}: must be {what}, not {found}")

    def _sized(self, least: int, most: int) -> None:
        self.expect(isinstance(self.value, list), "a list")
        size = len(self.value)
        if size != least == most:
            self.fail(f"must have {least:,} items, not {size:,}")
        if size < least:
            self.fail(f"must have at least {least:,} items, not {size:,}")
        if size > most:
            self.fail(f"has {size:,} items; the limit is {most:,}")


def _fits(value: Any, largest: float) -> bool:
    return type(value) in (float, int) and abs(value) <= largest


def _finite(largest: float) -> str:
    return "a finite number" + ("" if largest == ANY_FINITE else f" of size at most {largest:g}")
