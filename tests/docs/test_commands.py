"""The manual's commands.

The tutorial's are run in full. On other pages, those that would run a study are dry runs, and
`make` only says what it would do. Commands that need the reader's own files are only parsed.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
import yaml
from snakemake.cli import parse_args

from lexicortex.cli import app
from lexicortex.commands.init import init
from tests.docs.pages import BLOCK, PAGES, blocks, prose
from tests.workflow.running import CHECKOUT

TUTORIAL = "docs/tutorial.md"
ENV = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def split(code):
    lines = code.replace("\\\n", " ").replace("CHECKOUT", shlex.quote(str(CHECKOUT))).splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def commands(page):
    """Those in its shell blocks, and those in its text that have no placeholder."""
    inline = re.findall(r"`((?:lexicortex|snakemake|make) [^`]+)`", prose(page))
    whole = [code for code in inline if not re.search(r"[…\[]|\b(?!CHECKOUT)[A-Z]{3,}", code)]
    found = [words for code in [*blocks(page, "sh"), *whole] for words in split(code)]
    return [words for words in found if words[0] in ("lexicortex", "snakemake", "make")]


def call(words, folder):
    done = subprocess.run(words, cwd=folder, env=ENV, capture_output=True, text=True)
    assert done.returncode == 0, f"{shlex.join(words)}\n{done.stdout}{done.stderr}"
    return done.stdout


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_commands_and_their_options_exist(page):
    for program, *words in commands(page):
        if program == "make":
            call(["make", "--dry-run", *words], CHECKOUT)
        elif program == "snakemake":
            parse_args([word.replace("workflow/", f"{CHECKOUT}/workflow/") for word in words])
        elif words[0].startswith("--"):
            assert any(words[0] in option.opts for option in typer.main.get_command(app).params)
        else:
            command = typer.main.get_command(app).commands[words[0]]
            if words[1:]:
                command.make_context(words[0], words[1:])


@pytest.fixture(scope="module")
def starter(tmp_path_factory):
    init(folder := tmp_path_factory.mktemp("starter"))
    return folder


def runs_a_study(words):
    """`--report` needs a finished run: see `tests/workflow/test_reruns.py`."""
    return not {"…", "--report"} & set(words) and any(word.endswith(".yaml") for word in words)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if page != TUTORIAL and any(map(runs_a_study, commands(page)))]
)
def test_dry_runs(page, starter, tmp_path):
    """In a clone that holds the starter study, or else the page's first simulated one."""
    shutil.copytree(starter, tmp_path, dirs_exist_ok=True)
    for name in "Snakefile", "workflow", "config", "envs":
        (tmp_path / name).symlink_to(CHECKOUT / name)
    for code in reversed(blocks(page, "yaml")):
        if {"name", "simulate"} <= yaml.safe_load(code).keys():
            (tmp_path / "study.yaml").write_text(code, "utf-8")
    for words in dict.fromkeys(map(tuple, filter(runs_a_study, commands(page)))):
        call([*words, *["--dry-run"] * (words[1] != "check")], tmp_path)


@pytest.mark.slow
def test_the_tutorial(tmp_path):
    """Each YAML block becomes the study file, and each `text` block must have been printed."""
    folder, printed = tmp_path, ""
    for language, code in BLOCK.findall(PAGES[TUTORIAL]):
        if language == "yaml":
            (folder / "study.yaml").write_text(code, "utf-8")
        elif language == "text":
            for line in filter(None, code.splitlines()):
                assert line.removesuffix("…") in printed
        elif language == "sh":
            printed = ""
            for words in split(code):
                if words[0] == "cd":
                    folder /= words[1]
                else:
                    printed += call(words, folder)
    assert "scored above" in (folder / "results/my-study/report.html").read_text("utf-8")
