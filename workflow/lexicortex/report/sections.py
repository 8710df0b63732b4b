"""Builds the report's section on each analysis and model from their files."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from lexicortex.execution.layout import Layout
from lexicortex.io.files import read_json
from lexicortex.plotting.stamp import PNG_STAMP_KEY
from lexicortex.report.findings import Finding, list_findings
from lexicortex.report.tables import HtmlTable, build_html_table
from lexicortex.study.model import Model
from lexicortex.tables import read_table


@dataclass(frozen=True)
class EmbeddedFigure:
    name: str
    caption: str
    stamp: str
    png: str
    """In base 64."""
    size: tuple[int, int]


@dataclass(frozen=True)
class AnalysisSection:
    name: str
    kind: str
    findings: list[Finding]
    notes: list[str]
    pictures: list[EmbeddedFigure]
    tables: list[HtmlTable]
    files: list[str]
    """File names in the analysis's directory."""


@dataclass(frozen=True)
class ModelSection:
    name: str
    kind: str
    label: str
    size: str
    notes: list[str]
    facts: dict[str, str]


def build_analysis_section(
    layout: Layout, name: str, kind: str, targets: Sequence[Path]
) -> AnalysisSection:
    tests = layout.get_result_path(name, "tests.tsv")
    result_paths = [
        path for path in dict.fromkeys([tests, *targets]) if path.parent == tests.parent
    ]
    return AnalysisSection(
        name,
        kind,
        list_findings(read_table(tests)),
        read_json(layout.get_notes_path(name)),
        _load_figures(layout.get_result_path(name, "figures")),
        [
            html_table
            for path in result_paths
            if path.suffix == ".tsv" and (html_table := build_html_table(path)).size
        ],
        [path.name for path in result_paths if path.is_file() or any(path.glob("[!.]*"))],
    )


def _load_figures(directory: Path) -> list[EmbeddedFigure]:
    figures = []
    for name, caption in read_json(directory / "captions.json").items():
        path = directory / f"{name}.png"
        with Image.open(path) as image:
            stamp, size = image.info.get(PNG_STAMP_KEY, ""), image.size
        figures.append(
            EmbeddedFigure(name, caption, stamp, b64encode(path.read_bytes()).decode(), size)
        )
    return figures


def build_model_section(name: str, model: Model, features: Path) -> ModelSection:
    metadata = read_json(features.with_suffix(".json"))
    feature_counts = list(metadata["dimensions"].values())
    size = " to ".join(
        f"{count:,}" for count in dict.fromkeys([min(feature_counts), max(feature_counts)])
    )
    size = f"{len(feature_counts)} layers of {size}" if len(feature_counts) > 1 else size
    return ModelSection(name, model.kind, model.label, size, metadata["notes"], metadata["facts"])
