"""The workflow files that come with the library."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel carries its own copy; an editable install uses the checkout's.
WORKFLOW_ROOT = (
    _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _PACKAGE.parent.parent
)
SNAKEFILE = WORKFLOW_ROOT / "workflow" / "Snakefile"
DEMO_CONFIG_PATH = WORKFLOW_ROOT / "config" / "config.yaml"
