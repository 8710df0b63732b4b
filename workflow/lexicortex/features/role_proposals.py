"""Proposes a `roles` cell from a dependency parse of English with spaCy's labels."""

from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from lexicortex.text import WORD

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token

# A determiner that the parser attaches to a verb belongs to the subject.
SUBJECTS = {"nsubj", "nsubjpass", "csubj", "csubjpass", "expl", "det"}
OBJECTS = {"dobj", "ccomp", "xcomp", "oprd", "attr", "acomp"}
VERB_PARTS = {"aux", "auxpass", "neg", "prt", "cc"}
# A parse does not distinguish a verb's prepositional argument from an adjunct; these lists do.
GOAL_PREPOSITIONS = {"to", "with", "about"}
AIMING_VERBS = {"aim", "glance", "look", "point", "shout", "smile", "stare", "wave", "yell"}
PLACING_VERBS = {"lay", "place", "put", "set", "stay"}


def propose_roles(parse: Doc) -> str:
    """Return the text's words in order, each in its role. A text without words has no roles."""
    roles: dict[int, str] = {}
    for sentence in parse.sents:
        for head, role in _assign_clause_roles(sentence.root):
            roles.update((token.i, role) for token in head.subtree)
    # spaCy splits words such as "didn't", which take the role of their first part.
    role_by_offset = {
        token.idx + offset: roles[token.i] for token in parse for offset in range(len(token))
    }
    phrases = groupby(WORD.finditer(parse.text), lambda word: role_by_offset[word.start()])
    return " ".join(f"[{role}: {' '.join(match[0] for match in words)}]" for role, words in phrases)


def _assign_clause_roles(root: Token) -> Iterator[tuple[Token, str]]:
    """Yield the roles of subtrees top-down, so that a later one overrides an earlier one."""
    if not _is_verb(root):
        # "The girl played" can be misread as a noun phrase, like "the song played".
        yield root, "S"
        for child in root.children:
            if child.dep_ == "acl":
                yield from _assign_clause_roles(child)
        return
    is_copula = root.lemma_ == "be"
    yield root, "COP" if is_copula else "V"
    for child in root.children:
        if child.dep_ == "conj" and _is_verb(child):
            yield from _assign_clause_roles(child)
        elif child.dep_ not in VERB_PARTS:
            yield child, (role := _classify_phrase(child, is_copula))
            if role in ("O", "COP") and child.dep_ in ("dobj", "acomp"):
                # Parsers often attach "in the park" to the object before it.
                yield from (
                    (modifier, "ADJ")
                    for modifier in child.children
                    if _is_adjunct_preposition(modifier)
                )


def _classify_phrase(phrase: Token, is_copula: bool) -> str:
    verb = phrase.head
    if phrase.dep_ in SUBJECTS:
        return "S"
    if phrase.dep_ in OBJECTS:
        return "COP" if is_copula else "O"
    if phrase.dep_ == "dative":
        return "IO"
    following = [child for child in verb.rights if child.dep_ in ("prep", "attr", "acomp")]
    if phrase.dep_ != "prep" or following[:1] != [phrase]:
        return "ADJ"
    if is_copula:
        return "COP"
    is_target = phrase.lower_ == "at" and verb.lemma_ in AIMING_VERBS
    is_argument = is_target or phrase.lower_ in GOAL_PREPOSITIONS or verb.lemma_ in PLACING_VERBS
    return "IO" if is_argument else "ADJ"


def _is_verb(token: Token) -> bool:
    return token.pos_ in ("VERB", "AUX")


def _is_adjunct_preposition(token: Token) -> bool:
    return token.dep_ == "prep" and token.lower_ not in {"of", "for", *GOAL_PREPOSITIONS}
