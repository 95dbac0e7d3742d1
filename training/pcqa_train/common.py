"""Type aliases, constants and errors that all modules use."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Labels = NDArray[np.str_]
# Values by predictor name, one for each stimulus.
Columns = dict[str, Array]
# A message of proto/pcqa/v1/model.proto, by field name.
Message = dict[str, Any]

WORST, BEST = 1.0, 5.0


class InputError(Exception):
    """An error in the user's files or options. The message is one line."""


def escape_non_utf8(argument: str) -> str:
    """Escapes the bytes of an argument or a file's name that are not UTF-8."""
    return os.fsencode(argument).decode(errors="backslashreplace")
