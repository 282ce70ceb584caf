"""Say why input cannot give a right answer, in words that suit Python and the command line."""

from collections.abc import Callable
from dataclasses import dataclass
from string.templatelib import Interpolation, Template, convert
from typing import Any, Self


@dataclass(frozen=True)
class Option:
    """An option that a sentence names, and perhaps the value to give it.

    >>> print(Option("missing", "drop"), Option("na", -99), Option("treated"))
    missing="drop" na=-99 treated=
    """

    name: str
    value: object = None
    in_python: str | None = None  # where Python has no keyword for it

    def __str__(self) -> str:
        value = f'"{self.value}"' if isinstance(self.value, str) else self.value
        return self.in_python or f"{self.name}={'' if value is None else value}"


class Sentence(str):
    """Text as Python words it, which remembers the options in it.

    >>> sentence = Sentence(t"Name {1200:,} codes with {Option('na')}.")
    >>> sentence, sentence.worded(lambda option: f"--{option.name}")
    ('Name 1,200 codes with na=.', 'Name 1,200 codes with --na.')
    """

    parts: tuple[str | Option, ...]

    def __new__(cls, text: str | Template) -> Self:
        parts = tuple(_parts(text))
        sentence = super().__new__(cls, "".join(map(str, parts)))
        sentence.parts = parts
        return sentence

    def worded(self, spell: Callable[[Option], str]) -> str:
        """The text with each option spelled in another way."""
        return "".join(spell(part) if isinstance(part, Option) else part for part in self.parts)


class Refusal(ValueError):
    """What was `found`, the `remedy`, and the `column` at fault if there is just one.

    Both texts are whole sentences. One that names an option is a template string.

    >>> raise Refusal("'pay' has gaps.", t"Pass {Option('missing', 'drop')}.", column="pay")
    Traceback (most recent call last):
    vtecore.inputs.refusal.Refusal: 'pay' has gaps. Pass missing="drop".
    """

    def __init__(
        self, found: str | Template, remedy: str | Template, *, column: str | None = None
    ) -> None:
        self.found, self.remedy, self.column = Sentence(found), Sentence(remedy), column
        super().__init__(f"{self.found} {self.remedy}")

    @property
    def options(self) -> tuple[Option, ...]:
        """The options that the remedy offers."""
        return tuple(part for part in self.remedy.parts if isinstance(part, Option))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.found, self.remedy), vars(self)


def _parts(piece: str | Template | Interpolation[Any] | Option) -> list[str | Option]:
    match piece:
        case Template():
            return [*_parts(inner) for inner in piece]
        case Interpolation(value=Option() | Template() | Sentence()):
            return _parts(piece.value)
        case Interpolation():
            return [format(convert(piece.value, piece.conversion), piece.format_spec)]
        case Sentence():
            return list(piece.parts)
    return [piece]
