"""The tags that a jet can recoil against, by the names that settings, columns and figures use."""

from typing import Literal

TagName = Literal["photon"]
SYMBOLS: dict[TagName, str] = {"photon": r"\gamma"}  # In Matplotlib's math text.
