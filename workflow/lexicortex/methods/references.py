"""The references that several methods cite. The report lists each wording once."""

import re

ANDERSON = (
    "Anderson AJ, Kiela D, Binder JR, Fernandino L, Humphries CJ, Conant LL, Raizada RD, Grimm S, "
    "Lalor EC (2021). Deep artificial neural networks reveal a distributed cortical network "
    "encoding propositional sentence-level meaning. Journal of Neuroscience 41:4100–4119."
)
BENJAMINI = (
    "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical and "
    "powerful approach to multiple testing. Journal of the Royal Statistical Society B 57:289–300."
)
KRIEGESKORTE = (
    "Kriegeskorte N, Mur M, Bandettini P (2008). Representational similarity analysis – "
    "connecting the branches of systems neuroscience. Frontiers in Systems Neuroscience 2:4."
)


def select_cited_references(text: str, *references: str) -> list[str]:
    """Return those of `references` that `text` cites by their first author."""
    return [
        entry for entry in references if re.search(rf"\b{entry.split()[0]} (et al\.|and )", text)
    ]
