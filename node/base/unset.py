"""The default of an argument for which None has a meaning of its own."""

from enum import Enum


class Unset(Enum):
    UNSET = "unset"
