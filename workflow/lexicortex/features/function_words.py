"""The function words of English, in lower case.

Words whose content sense is at least as common (`like`, `well`, `one`) are not among them.
"""

_WORD_CLASSES = {
    "determiners": """a an the this that these those each every either neither some any no all
        both another other such much many more most few less least several""",
    "pronouns": """i me my mine myself you your yours yourself yourselves he him his himself she
        her hers herself it its itself we us our ours ourselves they them their theirs themselves
        who whom whose which what whoever whatever whichever someone somebody something anyone
        anybody anything everyone everybody everything nobody nothing none there""",
    "prepositions": """aboard about above across after against along alongside amid among amongst
        around as at atop before behind below beneath beside besides between beyond by despite
        down during except for from in inside into near of off on onto out outside over past per
        since through throughout till to toward towards under underneath unlike until up upon via
        with within without""",
    "conjunctions": """and or but nor so yet although though because if unless whether while
        whereas than when whenever where wherever why how""",
    "auxiliaries": """am is are was were be been being have has had having do does did can could
        may might must shall should will would ought not cannot can't won't shan't let's""",
}
_CLITICS = ("n't", "'s", "'re", "'ve", "'ll", "'d", "'m")

_BASE_FORMS = [word for members in _WORD_CLASSES.values() for word in members.split()]
ENGLISH_FUNCTION_WORDS = frozenset(
    [*_BASE_FORMS, *_CLITICS, *(word + clitic for word in _BASE_FORMS for clitic in _CLITICS)]
)
