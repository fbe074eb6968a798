"""How each SQL engine spells names, text and exact doubles."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from calmport import InputError
from calmport_templates.scorers import literals


class Dialect:
    name: str
    engine: str
    max_columns = 100_000
    carries_columns = True  # each stage of a query repeats the columns of the one before
    terms_per_stage = 1_000
    chr_function = "chr"

    def identifier(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def column_key(self, name: str) -> str:
        """Two names with one key are the same column to the engine."""
        return name.encode().lower().decode()

    def column_name(self, name: str) -> str:
        """What the engine calls a column that was given this name."""
        return name

    def literal(self, value: Any) -> str:
        if isinstance(value, str):
            return self.text(value)
        return self.number(value) if isinstance(value, float) else str(value).upper()

    def listing(self, values: Sequence[Any], brackets: str) -> str:
        lines = literals.filled(map(self.literal, values), 84)
        body = "\n  ".join(lines).removesuffix(",")
        return f"{brackets[0]}{body}{brackets[1]}"

    def text(self, text: str) -> str:
        """Control characters go by number, so that no change of line ends can alter them."""
        pieces = []
        for printable, run in groupby(text, str.isprintable):
            if printable:
                pieces.append(self._quoted("".join(run)))
            else:
                pieces.append(self._by_number([ord(char) for char in run]))
        return f"({' || '.join(pieces)})" if len(pieces) > 1 else "".join(pieces) or "''"

    def _quoted(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def _by_number(self, codes: list[int]) -> str:
        return " || ".join(f"{self.chr_function}({code})" for code in codes)

    def number(self, value: float) -> str:
        raise NotImplementedError

    def numbers(self, values: Sequence[float]) -> str:
        """An array constant. As one string, it costs the planner far less than a node a number."""
        raise NotImplementedError


def _wrapped(values: Sequence[float]) -> str:
    lines = literals.filled(map(literals.number, values), 84)
    body = "\n  ".join(lines).removesuffix(",")
    return body if len(lines) <= 1 else f"\n  {body}\n"


class DuckDB(Dialect):
    name, engine = "duckdb", "DuckDB"
    terms_per_stage = 20  # its planning time grows with the cube of a sum's length

    def number(self, value: float) -> str:
        # Without an exponent, a decimal is a DECIMAL.
        text = literals.number(value)
        return text if "e" in text else f"{text}e0"

    def numbers(self, values: Sequence[float]) -> str:
        return f"('[{_wrapped(values)}]'::DOUBLE[])"


class Postgres(Dialect):
    name, engine = "postgres", "PostgreSQL"
    max_columns = 1600
    carries_columns = False

    def column_key(self, name: str) -> str:
        return self.column_name(name)

    def column_name(self, name: str) -> str:
        return name.encode()[:63].decode(errors="ignore")

    def _quoted(self, text: str) -> str:
        # An E string means the same whatever standard_conforming_strings is.
        plain = super()._quoted(text)
        return "E" + plain.replace("\\", "\\\\") if "\\" in text else plain

    def number(self, value: float) -> str:
        return f"{literals.number(value)}::float8"

    def numbers(self, values: Sequence[float]) -> str:
        return f"('{{{_wrapped(values)}}}'::float8[])"


class Spark(Dialect):
    name, engine = "spark", "Spark"

    def identifier(self, name: str) -> str:
        if "${" in name:
            raise InputError(f"Spark would expand the variable in the name {name!r}; rename it")
        return "`" + name.replace("`", "``") + "`"

    def column_key(self, name: str) -> str:
        return name.lower()

    def text(self, text: str) -> str:
        # Its escapes are JSON's, less the form feed, and json_text also disarms ${variables}.
        pieces = (literals.json_text(piece)[1:-1] for piece in text.split("\f"))
        return "'" + "\\u000c".join(pieces).replace("'", "\\'") + "'"

    def number(self, value: float) -> str:
        return f"{literals.number(value)}D"

    def numbers(self, values: Sequence[float]) -> str:
        return f"CAST(split('{_wrapped(values)}', ',') AS ARRAY<DOUBLE>)"


class SQLite(Dialect):
    """It may round a decimal to the wrong double, so numbers go as mantissa * 2 ** exponent."""

    name, engine = "sqlite", "SQLite"
    max_columns = 2000
    chr_function = "char"

    def number(self, value: float) -> str:
        mantissa, exponent = _binary(value)
        if abs(value) < 1e9 and exponent >= -4:
            return literals.number(value)  # short and exact in binary, so safe
        return f"{mantissa} * pow(2, {exponent})"

    def numbers(self, values: Sequence[float]) -> str:
        """It has no arrays, but finds a fixed-width record of a blob in constant time."""
        records = ("{:18}{:6}".format(*_binary(value)) for value in values)
        return f"CAST('{''.join(records)}' AS BLOB)"


def _binary(value: float) -> tuple[int, int]:
    numerator, denominator = float(value).as_integer_ratio()
    zeros = (numerator & -numerator).bit_length() - 1 if numerator else 0
    return numerator >> zeros, zeros - denominator.bit_length() + 1


DIALECTS = {each.name: each for each in (DuckDB(), Postgres(), SQLite(), Spark())}
