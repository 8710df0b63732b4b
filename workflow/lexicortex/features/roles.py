"""The `roles` column: `[S: The child] [V: gave] [O: the flower] [IO: to the artist]`."""

import re
from collections import Counter

from lexicortex.errors import InputError, format_list
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.text import find_tokens, split_words

ROLES = ("S", "V", "O", "IO", "COP", "ADJ")
"""Subject, verb, object, indirect object, copula phrase and adjunct, in the order of the slots."""

PHRASE_PATTERN = re.compile(r"\[([^\[\]:]*):([^\[\]]*)\]")
FORMAT_HINT = "Write it as '[S: The dog] [V: ran] [ADJ: in the park]'."


def parse_roles(cell: str, text: str) -> dict[str, list[str]]:
    """Return the tokens of each role in `cell`, checked against the stimulus's `text`.

    A role that occurs twice gets the tokens of both phrases.
    """
    unlabeled_text = PHRASE_PATTERN.sub(" ", cell)
    if unlabeled_text == cell or "[" in unlabeled_text or "]" in unlabeled_text:
        raise InputError(f"the roles {cell!r} cannot be read. {FORMAT_HINT}")
    tokens_by_role: dict[str, list[str]] = {}
    for label, phrase in PHRASE_PATTERN.findall(cell):
        if (role := label.strip().upper()) not in ROLES:
            raise InputError(f"{label!r} is not a role. The roles are {format_list(ROLES)}.")
        if not split_words(phrase):
            raise InputError(f"the role {role} has no words. Leave out a role that is absent.")
        tokens_by_role.setdefault(role, []).extend(find_tokens(phrase))
    cell_words = [
        *split_words(unlabeled_text),
        *split_words(" ".join(token for phrase in tokens_by_role.values() for token in phrase)),
    ]
    if extra_words := Counter(map(str.lower, cell_words)) - Counter(
        map(str.lower, split_words(text))
    ):
        raise InputError(
            f"the roles have words that the text {text!r} lacks, or has less often: "
            f"{format_list(extra_words)}. Is the cell in the right row?"
        )
    return tokens_by_role


def read_roles(stimuli: Stimuli) -> list[dict[str, list[str]]]:
    """Return each stimulus's tokens by role, from the column `roles`."""
    if "roles" not in stimuli.columns:
        raise InputError(
            f"{stimuli.path}: there is no column 'roles', which 'gramm' and 'grammar' models read. "
            f"{FORMAT_HINT} The command 'lexicortex roles' proposes it."
        )
    stimulus_roles = []
    for index, (cell, text) in enumerate(
        zip(stimuli.require_column("roles"), stimuli.texts, strict=True)
    ):
        try:
            stimulus_roles.append(parse_roles(cell, text))
        except InputError as error:
            raise stimuli.error(index, str(error)) from None
    return stimulus_roles
