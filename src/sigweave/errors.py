"""The exception for errors that the user can fix, and helpers for its messages."""

import errno
from collections.abc import Collection, Iterable
from os import PathLike

_DISK_FULL = "the disk is full. Free some space"
_USER_FIXABLE_ERRNOS = {
    errno.ENOSPC: _DISK_FULL,
    errno.EDQUOT: _DISK_FULL,
    errno.EACCES: "permission is denied. Grant it",
    errno.EROFS: "the disk is read-only. Use another directory",
    errno.ENOTDIR: "a file is where a directory is expected. Move it",
}


class InputError(ValueError):
    """Invalid input or configuration. The CLI prints the message without a traceback.

    The message is prefixed with `path` and the 1-based `line`, if they are given.
    """

    def __init__(
        self, message: str, path: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        if path is not None:
            location = path if line is None else f"{path}, line {line}"
            message = f"{location}: {message}"
        super().__init__(message)


def describe_user_error(error: BaseException) -> str | None:
    """Return a message for an error that the user can fix, and None for any other error."""
    if isinstance(error, InputError):
        return str(error)
    if not (isinstance(error, OSError) and error.errno in _USER_FIXABLE_ERRNOS):
        return None
    subject = error.filename or "cannot write"
    return f"{subject}: {_USER_FIXABLE_ERRNOS[error.errno]}, then run the same command again."


def format_names(names: Iterable[object], max_count: int = 6) -> str:
    """Join the first `max_count` of `names` for a message: `a, b and 3 more`."""
    texts = [str(name) for name in names]
    suffix = f" and {len(texts) - max_count:,} more" if len(texts) > max_count else ""
    return ", ".join(texts[:max_count]) + suffix


def format_count(count: int, noun: str) -> str:
    """Return `count` with the singular or plural of `noun`: `1 sample`, `2,000 samples`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_samples(samples: Collection[object], max_count: int = 4) -> str:
    """Return the number of `samples` with their first names: `5 samples (a, b and 3 more)`."""
    return f"{format_count(len(samples), 'sample')} ({format_names(samples, max_count)})"


def match_choice(choices: Collection[str], value: object, description: str) -> str:
    """Return the choice that equals `value`, ignoring case, or raise `InputError`."""
    for choice in choices:
        if choice.lower() == str(value).lower():
            return choice
    raise InputError(
        f"Unknown {description} {value!r}. Choose from {format_names(choices, max_count=20)}."
    )


def validate_names(names: Iterable[str], valid_names: Collection[str], key: str) -> None:
    """Raise `InputError` if `names`, the value of the config `key`, are not all `valid_names`."""
    if unknown_names := [name for name in names if name not in valid_names]:
        raise InputError(
            f"`{key}` names {format_names(unknown_names)}, which is not among"
            f" {format_names(valid_names, max_count=30)}. Check the spelling."
        )
