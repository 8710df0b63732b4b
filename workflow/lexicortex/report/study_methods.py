"""The methods of a whole study."""

from dataclasses import dataclass
from importlib import import_module

from lexicortex.constants import SIGNIFICANCE_LEVEL
from lexicortex.methods import first_level, models, regions
from lexicortex.methods.references import BENJAMINI
from lexicortex.study.study import Study

SNAKEMAKE_CITATION = (
    "Mölder F, Jablonski KP, Letcher B, et al. (2021). Sustainable data analysis with Snakemake. "
    "F1000Research 10:33."
)


@dataclass(frozen=True)
class Methods:
    paragraphs: list[tuple[str, str]]
    """Each with its heading."""
    references: list[str]


def build_methods(study: Study, version: str) -> Methods:
    parts = [("Software", _describe_software(study, version))]
    if study.first_level:
        parts.append(("Betas", first_level.describe_first_level(study.first_level)))
    if study.models:
        parts.append(("Models", models.describe_models(study.models)))
    region_names = {
        name for analysis in study.analyses.values() for name in analysis.get_region_set_names()
    }
    if sets := {name: settings for name, settings in study.regions.items() if name in region_names}:
        parts.append(("Regions", regions.describe_regions(sets)))
    for name, analysis in study.analyses.items():
        module = import_module(f"{analysis.get_package()}.methods")
        parts.append((f"Analysis “{name}”", module.describe_methods(analysis)))
    references = {reference for _, (_, cited) in parts for reference in cited}
    return Methods([(heading, text) for heading, (text, _) in parts], sorted(references))


def _describe_software(study: Study, version: str) -> tuple[str, list[str]]:
    text = (
        f"The study was run with lexicortex {version}, a Snakemake workflow (Mölder et al. 2021), "
        f"and the random seed {study.seed}."
    )
    if study.simulate:
        text += " The recordings were simulated."
    if not study.analyses:
        return text, [SNAKEMAKE_CITATION]
    text += (
        f" Within each family of tests, the false discovery rate was controlled at "
        f"{SIGNIFICANCE_LEVEL} (Benjamini and Hochberg 1995)."
    )
    return text, [SNAKEMAKE_CITATION, BENJAMINI]
