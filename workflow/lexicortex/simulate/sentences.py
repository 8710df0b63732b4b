"""Short English sentences with their grammatical roles, from a small grammar."""

import re
from collections import Counter
from pathlib import Path

import numpy as np

from lexicortex.sheets.writing import write_sheet
from lexicortex.simulate.sampling import create_rng

_TOPIC_WORDS = {
    "medicine": {
        "person": "doctor nurse surgeon patient dentist",
        "thing": "bandage needle syringe crutch stretcher",
        "place": "hospital clinic pharmacy",
        "action": "examined cleaned checked wrapped",
        "activity": "coughed recovered",
        "trait": "sick gentle",
        "quality": "sterile white",
    },
    "school": {
        "person": "teacher student pupil professor librarian",
        "thing": "book essay notebook poem dictionary",
        "place": "classroom library college",
        "action": "read copied graded opened",
        "activity": "studied yawned",
        "trait": "clever curious",
        "quality": "difficult thick",
    },
    "farm": {
        "person": "farmer shepherd gardener rancher beekeeper",
        "thing": "horse goat cow sheep pig",
        "place": "barn meadow orchard",
        "action": "fed brushed chased groomed",
        "activity": "rested sneezed",
        "trait": "sturdy weary",
        "quality": "muddy brown",
    },
    "food": {
        "person": "chef baker waiter butcher guest",
        "thing": "bread cake potato chicken onion",
        "place": "kitchen restaurant bakery",
        "action": "cooked sliced tasted roasted",
        "activity": "ate drank",
        "trait": "hungry greedy",
        "quality": "fresh delicious",
    },
    "sea": {
        "person": "sailor captain diver fisherman pirate",
        "thing": "boat anchor net rope canoe",
        "place": "ocean bay lagoon",
        "action": "pulled repaired lowered tied",
        "activity": "swam sailed",
        "trait": "brave lonely",
        "quality": "wet heavy",
    },
    "music": {
        "person": "singer pianist drummer composer dancer",
        "thing": "violin guitar trumpet flute piano",
        "place": "theater studio chapel",
        "action": "played tuned polished heard",
        "activity": "sang danced",
        "trait": "famous talented",
        "quality": "loud golden",
    },
    "law": {
        "person": "judge lawyer witness detective thief",
        "thing": "contract letter passport receipt photograph",
        "place": "court prison embassy",
        "action": "signed forged stole hid",
        "activity": "confessed testified",
        "trait": "honest nervous",
        "quality": "secret official",
    },
    "sport": {
        "person": "athlete coach referee goalkeeper champion",
        "thing": "ball racket trophy helmet medal",
        "place": "stadium gym arena",
        "action": "kicked threw caught dropped",
        "activity": "ran jumped",
        "trait": "fast proud",
        "quality": "shiny round",
    },
    "building": {
        "person": "carpenter plumber electrician painter architect",
        "thing": "ladder door pipe window shelf",
        "place": "workshop garage basement",
        "action": "built painted measured hammered",
        "activity": "worked sweated",
        "trait": "strong careful",
        "quality": "wooden crooked",
    },
    "travel": {
        "person": "pilot tourist driver passenger porter",
        "thing": "suitcase ticket map camera backpack",
        "place": "airport station hotel",
        "action": "packed lost carried bought",
        "activity": "waited slept",
        "trait": "anxious polite",
        "quality": "expensive small",
    },
}
_SHARED_WORDS = {
    "transfer": "gave sent showed offered brought sold",
    "address": "spoke waved whispered listened shouted",
}

TOPICS = list(_TOPIC_WORDS)
WORDS = {
    topic: {kind: words.split() for kind, words in {**kinds, **_SHARED_WORDS}.items()}
    for topic, kinds in _TOPIC_WORDS.items()
}
"""The words that a sentence on a topic may use, by class."""

CATEGORIES = {
    word: (kind,) if kind in _SHARED_WORDS else (kind, topic)
    for topic, kinds in WORDS.items()
    for kind, words in kinds.items()
    for word in words
}
"""What each word has in common with others: its class, and its topic if it has one."""


# Templates with relative frequencies. `{class}` is a word of that class; `{class?}` is optional.
TEMPLATE_WEIGHTS = {
    "[S: The {trait?} {person}] [V: {activity}]": 2,
    "[S: The {trait?} {person}] [V: {action}] [O: the {quality?} {thing}]": 18,
    "[S: The {trait?} {person}] [V: {transfer}] [O: the {thing}] [IO: to the {person}]": 2,
    "[S: The {trait?} {person}] [V: {action}] [O: the {thing}] [ADJ: {where} the {place}]": 5,
    "[S: The {trait?} {person}] [V: {address}] [IO: to the {trait?} {person}]": 2,
    "[S: The {person}] [V: {address}] [IO: to the {person}] [ADJ: {where} the {place}]": 1,
    "[S: The {trait?} {person}] [V: {activity}] [ADJ: {where} the {place}]": 7,
    "[S: The {thing}] [COP: was {quality}]": 4,
    "[S: The {person}] [COP: was {trait}] [ADJ: {where} the {place}]": 2,
}
PREPOSITIONS = ["in", "at", "near", "by"]
# The probability that a word of the class "person" or "place" is drawn from a random topic.
OFF_TOPIC_PROBABILITY = 0.25


def make_sentences(sentence_count: int, seed: int) -> dict[str, str]:
    """Return distinct sentences, each mapped to its role annotation. Word counts are balanced."""
    rng = create_rng(seed, "sentences")
    template_queue: list[str] = []
    word_counts: Counter[str] = Counter()
    sentences: dict[str, str] = {}
    while len(sentences) < sentence_count:
        template_queue = (
            template_queue or rng.permutation(list(Counter(TEMPLATE_WEIGHTS).elements())).tolist()
        )
        roles = _fill_template(
            template_queue.pop(), TOPICS[len(sentences) % len(TOPICS)], word_counts, rng
        )
        sentences[re.sub(r"\[\w+: |\]", "", roles) + "."] = roles
    return sentences


def _fill_template(
    template: str, topic: str, word_counts: Counter[str], rng: np.random.Generator
) -> str:
    used_words: list[str] = []

    def fill_slot(slot: re.Match[str]) -> str:
        word_class, optional = slot.groups()
        if optional and rng.random() < 0.65:
            return ""
        is_off_topic = word_class in ("person", "place") and rng.random() < OFF_TOPIC_PROBABILITY
        source_topic = TOPICS[rng.integers(len(TOPICS))] if is_off_topic else topic
        candidates = PREPOSITIONS if word_class == "where" else WORDS[source_topic][word_class]
        selected_word = min(
            (w for w in candidates if w not in used_words),
            key=lambda w: word_counts[w] + 2 * rng.random(),
        )
        used_words.append(selected_word)
        return f" {selected_word}"

    roles = re.sub(r" \{(\w+)(\??)\}", fill_slot, template)
    word_counts.update(used_words)
    return roles


def write_stimuli(path: Path, sentence_count: int, seed: int) -> None:
    """Write a stimuli sheet of `sentence_count` sentences to `path`."""
    sentences = make_sentences(sentence_count, seed).items()
    rows = [[f"s{number:03d}", text, roles] for number, (text, roles) in enumerate(sentences, 1)]
    write_sheet(path, ["stimulus", "text", "roles"], rows)
