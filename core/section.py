"""The base of every group of settings, and its error messages."""

import difflib
import types
import typing
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Self

import pydantic

from .errors import InputError


class Section(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    other_names: ClassVar[dict[str, str]] = {}  # Keys that may stand for others.

    @pydantic.model_validator(mode="before")
    @classmethod
    def _as_people_type_it(cls, given: Any) -> Any:
        """A section with nothing under it has its defaults, and one item stands for a list."""
        if given is None:
            return {}
        if not isinstance(given, Mapping):
            return given
        tidy = {}
        for typed, value in given.items():
            key = cls.other_names.get(typed, typed)
            if key not in cls.model_fields:
                nearest = difflib.get_close_matches(
                    str(key).lower(), [*cls.model_fields, *cls.other_names], 1
                )
                hint = f"did you mean '{nearest[0]}'?" if nearest else None
                raise ValueError(
                    f"unknown key '{key}'; {hint or 'the keys are ' + ', '.join(cls.model_fields)}"
                )
            is_list = any(
                typing.get_origin(kind) is list for kind in kinds(cls.model_fields[key].annotation)
            )
            tidy[key] = [value] if is_list and isinstance(value, str | int | Mapping) else value
        return tidy

    @classmethod
    def checked(cls, given: Any, where: str = "") -> Self:
        try:
            return cls.model_validate(given)
        except pydantic.ValidationError as error:
            problems = []
            for problem in error.errors():
                message = problem["msg"].removeprefix("Value error, ")
                if problem["type"] in ("model_type", "dict_type"):
                    message = "expected 'key: value' entries"
                if problem["type"] not in ("value_error", "missing"):
                    message += f" (got {str(problem['input'])[:60]!r})"
                key = ".".join(map(str, problem["loc"]))
                problems.append(": ".join(filter(None, [where, key, message])))
            raise InputError("\n".join(problems)) from None

    def with_defaults(self, **defaults: Any) -> Self:
        """Give these values to the keys that the user did not set."""
        return self.changed(**{k: v for k, v in defaults.items() if k not in self.model_fields_set})

    def changed(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


def kinds(annotation: Any) -> Iterator[Any]:
    """Yield the members of a union, or else the type itself."""
    if typing.get_origin(annotation) in (types.UnionType, typing.Union):
        yield from typing.get_args(annotation)
    else:
        yield annotation
