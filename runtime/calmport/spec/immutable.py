"""What makes the parts of a model immutable all the way down."""

from dataclasses import FrozenInstanceError, fields
from typing import Any, NoReturn

import numpy as np


def frozen(value: Any) -> Any:
    """The value with tuples for its lists, and with arrays that nobody can write to."""
    if isinstance(value, np.ndarray):
        if isinstance(value.base, bytes) and not value.flags.writeable:
            return value
        # Unlike a cleared `writeable` flag, memory in a bytes object stays read-only.
        return np.ndarray(value.shape, value.dtype, value.tobytes())
    if isinstance(value, (list, tuple)):
        return tuple(map(frozen, value))
    return frozenset(value) if isinstance(value, set) else value


class Immutable:
    """A base for frozen dataclasses, which then share no writable memory with their builder."""

    def __post_init__(self) -> None:
        values = vars(self)
        for name, value in values.items():
            values[name] = frozen(value)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        # A frozen dataclass does not guard the other attributes of its subclasses.
        raise FrozenInstanceError(f"cannot assign to {name!r}")

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle or a copy is built anew, so its arrays are frozen and its caches are empty."""
        return type(self), field_values(self)


def field_values(instance: Any) -> tuple[Any, ...]:
    return tuple(getattr(instance, field.name) for field in fields(instance))
