"""The study file: the registry of analysis kinds, and reading the file with clear errors."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import Field, ValidationError
from pydantic_core import ErrorDetails

from lexicortex.analyses.encoding.settings import Encoding
from lexicortex.analyses.glm.settings import Glm
from lexicortex.analyses.mlp.settings import Mlp
from lexicortex.analyses.similarity.settings import Similarity
from lexicortex.analyses.unit_tuning.settings import UnitTuning
from lexicortex.analyses.voxelwise.settings import Voxelwise
from lexicortex.analyses.word_timing.settings import WordTiming
from lexicortex.errors import InputError, format_suggestion
from lexicortex.execution.layout import Layout
from lexicortex.io.package_paths import DEMO_CONFIG_PATH
from lexicortex.study.base import Download, Name, Sources
from lexicortex.study.context import StudyContext
from lexicortex.study.study import Study

AnyAnalysis = Encoding | Glm | Mlp | Similarity | UnitTuning | WordTiming | Voxelwise
"""The registry. Each kind has its package in `analyses/`, and a rule file of the same name."""


class StudyFile(Study):
    """The top level of the study file."""

    analyses: dict[Name, Annotated[AnyAnalysis, Field(discriminator="kind")]] = Field({})
    """The analyses, by name."""


class _StrictLoader(yaml.SafeLoader):
    """Rejects what YAML would silently change: a repeated key, and an id such as `01`."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in keys:
                    raise yaml.MarkedYAMLError(
                        problem=f"{key.value!r} is given twice", problem_mark=key.start_mark
                    )
                keys.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        if node.tag.endswith(":int") and re.fullmatch(r"0\d+", node.value):
            raise yaml.MarkedYAMLError(
                problem=f"{node.value} would lose its leading zero. Put it in quotes",
                problem_mark=node.start_mark,
            )
        return super().construct_object(node, deep)


def read_config(path: Path) -> dict[str, Any]:
    """Return the unvalidated content of the study file at `path`."""
    try:
        config = yaml.load(path.read_text("utf-8-sig"), _StrictLoader)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: not valid YAML: {error.problem}.") from None
    except UnicodeDecodeError, yaml.YAMLError:  # Snakemake reads no other encoding
        raise InputError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from None
    if not isinstance(config, dict):
        raise InputError(f"{path}: expected settings such as 'name: my-study', one to a line.")
    return config


def parse_study(config: Mapping[str, Any], origin: str) -> tuple[Study, dict[Path, Download]]:
    """Validate a study, and list its downloads. `origin` names the file in messages."""
    is_simulated = config.get("simulate") is not None
    sources = Sources(Layout(str(config.get("name"))).simulated if is_simulated else None)
    try:
        return StudyFile.model_validate(dict(config), context=sources), sources.downloads
    except ValidationError as error:
        errors: dict[str, list[str]] = {}
        for details in error.errors():
            errors.setdefault(_format_config_path(config, details), []).append(
                _describe_error(details)
            )
        lines = [
            f"{origin}: {config_path}{' Or: '.join(dict.fromkeys(messages))}"
            for config_path, messages in errors.items()
        ]
        raise InputError("\n".join(lines)) from None


def build_context(config: Mapping[str, Any], origin: str = "the study") -> StudyContext:
    """Validate the content of a study file. `origin` names the file in messages."""
    return StudyContext(*parse_study(config, origin), config)


def build_workflow_context(config: Mapping[str, Any], files: Sequence[Path]) -> StudyContext:
    """Return the study of Snakemake's config `files`, or the demo if `config` only overrides."""
    if not files and not config.keys() & {"models", "analyses"}:
        context = build_context({**read_config(DEMO_CONFIG_PATH), **config}, DEMO_CONFIG_PATH.name)
    else:
        for file in files:
            read_config(Path(file))  # for its errors: Snakemake accepts a repeated key
        context = build_context(config, ", ".join(Path(file).name for file in files) or "the study")
    context.read_sheets()
    return context


def _format_config_path(config: Any, details: ErrorDetails) -> str:
    """Join the keys that lead to an error, without the type names that pydantic inserts."""
    keys = []
    for key in details["loc"]:
        if isinstance(config, Mapping) and key in config:
            keys.append(str(key))
            config = config[key]
        elif isinstance(config, list) and isinstance(key, int):
            keys.append(f"item {key + 1}")
            config = config[key]
    return f"{'.'.join(keys)}: " if keys else ""


def _describe_error(details: ErrorDetails) -> str:
    context, value = details.get("ctx", {}), details["input"]
    match details["type"]:
        case "value_error":
            return str(context["error"])
        case "missing":
            return f"the key {details['loc'][-1]!r} is missing."
        case "union_tag_not_found":
            return "the key 'kind' is missing."
        case "union_tag_invalid":
            kinds = re.findall(r"'([^']+)'", context["expected_tags"])
            return f"unknown kind {context['tag']!r}. {format_suggestion(context['tag'], kinds)}"
        case "string_type" if isinstance(value, bool):
            return "YAML reads yes, no, on and off as true or false. Put the word in quotes."
        case "path_type":
            return f"expected the path of a file, not {value!r}."
        case "model_type" | "model_attributes_type" | "dict_type":
            return f"expected keys with values, not {value!r}."
    return f"{details['msg']}, not {value!r}."
