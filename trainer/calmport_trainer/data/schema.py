"""The `schema` parameter: effector's description of columns, as an object or a dict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any

from calmport.errors import InputError
from calmport.spec.inputs import Display, Input

_TYPES = {"cont": "continuous", "cat": "nominal"} | {
    name: name for name in ("continuous", "ordinal", "nominal")
}


@dataclass(frozen=True)
class Schema:
    feature_names: Sequence[str] | None = None
    feature_types: Sequence[str] | None = None
    category_names: Sequence[Any] | None = None
    scale_x_list: Sequence[Mapping[str, float] | None] | None = None
    scale_y: Mapping[str, float] | None = None
    target_name: str | None = None
    cat_limit: int | None = None

    @classmethod
    def of(cls, given: Any) -> Schema:
        values = vars(given) if is_dataclass(given) else {} if given is None else given
        if not isinstance(values, Mapping):
            raise InputError(f"schema must be an effector.Schema or a dict, not {given!r}")
        known = [field.name for field in fields(cls)]
        if unknown := sorted(set(values) - set(known)):
            raise InputError(f"schema has no field {unknown[0]!r}; it has {', '.join(known)}")
        return cls(**values)

    def check_width(self, n_columns: int) -> None:
        for name in ("feature_names", "feature_types", "category_names", "scale_x_list"):
            if (values := getattr(self, name)) is not None and len(values) != n_columns:
                raise InputError(f"schema has {len(values)} {name}, but X has {n_columns} columns")

    def is_categorical(self, index: int) -> bool | None:
        """None where the schema doesn't say."""
        if self.feature_types is None:
            return True if self.category_names and self.category_names[index] is not None else None
        if self.feature_types[index] not in _TYPES:
            raise InputError(
                f"schema has the feature type {self.feature_types[index]!r}; "
                "the types are continuous, ordinal and nominal"
            )
        return _TYPES[self.feature_types[index]] != "continuous"

    def is_ordered(self, index: int) -> bool | None:
        """None where the schema doesn't say."""
        return None if self.feature_types is None else self.feature_types[index] == "ordinal"

    def labelled(self, index: int, column: Input) -> Input:
        """The input with its display scale, or the names of its levels."""
        if column.is_date:
            return column
        if column.levels is None:
            return replace(
                column, display=display_of(self.scale_x_list and self.scale_x_list[index])
            )
        names = self.category_names[index] if self.category_names else None
        if isinstance(names, Mapping):
            names = [
                names.get(*each) for each in zip(column.levels, column.level_names, strict=True)
            ]
        if names is not None and len(names) != len(column.levels):
            raise InputError(
                f"schema names {len(names)} levels of {column.name!r}, "
                f"which has {len(column.levels)}"
            )
        return column if names is None else replace(column, labels=tuple(map(str, names)))


def display_of(scale: Any) -> Display | None:
    return Display(float(scale["mean"]), float(scale["std"])) if scale else None
