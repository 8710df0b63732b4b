"""The report, as one page that needs no other file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml
from jinja2 import Environment, StrictUndefined

from lexicortex.constants import SIGNIFICANCE_LEVEL
from lexicortex.plotting.stamp import SIMULATED_STAMP, format_stamp
from lexicortex.report.provenance import Provenance
from lexicortex.report.sections import (
    AnalysisSection,
    ModelSection,
    build_analysis_section,
    build_model_section,
)
from lexicortex.report.study_methods import Methods, build_methods
from lexicortex.study.context import StudyContext
from lexicortex.study.study import Study


@dataclass(frozen=True)
class Page:
    study: Study
    settings: str
    """The study file, as YAML."""
    analyses: list[AnalysisSection]
    models: list[ModelSection]
    methods: Methods
    provenance: Provenance


def build_page(
    context: StudyContext,
    analysis_results: Mapping[str, Sequence[Path]],
    features: Sequence[Path],
    provenance: Provenance,
) -> Page:
    """Read the results of each analysis, by its name, and each model's `features` file."""
    study, layout = context.study, context.layout
    return Page(
        study,
        yaml.safe_dump(
            context.config, sort_keys=False, allow_unicode=True, default_flow_style=None
        ),
        [
            build_analysis_section(layout, n, a.kind, analysis_results[n])
            for n, a in study.analyses.items()
        ],
        [build_model_section(path.stem, study.models[path.stem], path) for path in features],
        build_methods(study, " and ".join(provenance.versions["lexicortex"])),
        provenance,
    )


def render_page(page: Page) -> str:
    jinja = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    html, css, js = (
        Path(__file__).with_suffix(suffix).read_text(encoding="utf-8")
        for suffix in (".html", ".css", ".js")
    )
    # The figures know of recordings that were simulated before this study.
    stamps = [picture.stamp for analysis in page.analyses for picture in analysis.pictures]
    return jinja.from_string(html).render(
        vars(page),
        simulated=page.study.simulate or any(stamp.startswith(SIMULATED_STAMP) for stamp in stamps),
        labelled=format_stamp(False, {n: m.label for n, m in page.study.models.items() if m.label}),
        level=SIGNIFICANCE_LEVEL,
        css=css,
        js=js,
    )
