"""The exception for invalid input, and helpers that format its messages."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class InputError(ValueError):
    """An error in a user's files or settings. It is shown as its message, with no traceback."""


def format_list(items: Iterable[object], max_count: int = 10) -> str:
    """Quote the first `max_count` of `items`, and count the rest."""
    quoted = [repr(str(item)) for item in items]
    suffix = f" and {len(quoted) - max_count} more" if len(quoted) > max_count else ""
    return ", ".join(quoted[:max_count]) + suffix


def format_suggestion(name: str, valid_names: Iterable[str]) -> str:
    """Return a sentence that suggests the closest of `valid_names` to `name`, or lists them."""
    names_by_casefold = {option.casefold(): option for option in valid_names}
    if nearest := get_close_matches(name.casefold(), names_by_casefold, n=1):
        return f"Did you mean {names_by_casefold[nearest[0]]!r}?"
    return f"Known: {format_list(names_by_casefold.values(), 20) or 'none'}."


def check_exists(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
