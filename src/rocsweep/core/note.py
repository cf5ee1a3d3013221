"""Something that a reader should know, kept as data until it is shown."""

from abc import ABC, abstractmethod
from typing import ClassVar


class Note(ABC):
    """Each kind is a frozen dataclass, declared beside the code that finds it."""

    needs_saying: ClassVar[bool] = False  # in the remarks too, if it stands beside a value

    @abstractmethod
    def __str__(self) -> str:
        """The note in words."""
