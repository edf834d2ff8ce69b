import enum


class ErrorCode(enum.IntEnum):
    """The kind of a failure, numbered as in C++."""

    INVALID_ARGUMENT = 0
    INVALID_PACKAGE = 1
    INVALID_FILE = 2
    UNSUPPORTED = 3
    LIMIT_EXCEEDED = 4
    NO_ADAPTER = 5
    SHADER = 6
    VALIDATION = 7
    OUT_OF_MEMORY = 8
    DEVICE_LOST = 9
    NETWORK = 10


class Error(RuntimeError):
    """Every failure of wgk. The message names the operator, the cause and the offending value."""

    def __init__(self, message: str, code: int = ErrorCode.INVALID_ARGUMENT) -> None:
        super().__init__(message)
        self.code = ErrorCode(code)


class ArgumentTypeError(Error, TypeError):
    """An argument of the wrong Python type."""


class IndexingError(Error, IndexError):
    """An index that is out of range, or of a kind that a tensor does not take."""
