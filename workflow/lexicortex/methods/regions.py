"""How the regions were defined."""

from collections.abc import Mapping

from lexicortex.study.regions import RegionSet


def describe_regions(region_sets: Mapping[str, RegionSet]) -> tuple[str, list[str]]:
    """Return the paragraph on `region_sets`, which are keyed by name, and no references."""
    return " ".join(
        _describe_region_set(name, settings) for name, settings in region_sets.items()
    ), []


def _describe_region_set(name: str, settings: RegionSet) -> str:
    labels = f"the labels {', '.join(settings.include)}" if settings.include else "the labels"
    determiner = "each participant's own " * ("{participant}" in str(settings.atlas)) or "the "
    text = f"“{name}” consisted of {labels} of {determiner}atlas {settings.atlas.name}"
    if settings.space:
        text += f" ({settings.space} space)"
    if settings.exclude:
        text += f", without {', '.join(settings.exclude)}"
    text += ", joined into one region." if settings.merge else ", each a region."
    if settings.localizer:
        top = f"{100 * settings.top:g}%" if isinstance(settings.top, float) else settings.top
        text += f" Each label was narrowed to its top {top} voxels in {settings.localizer.name}."
    return text.replace("% voxels", "% of voxels")
