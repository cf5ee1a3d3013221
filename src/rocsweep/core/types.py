"""The names of the array types used throughout."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

# A number, or an array of them with an entry for each threshold, class, slice or replicate.
Numbers: TypeAlias = Any

# A class's name as the user has it: text, a number or a boolean.
Label: TypeAlias = Any
