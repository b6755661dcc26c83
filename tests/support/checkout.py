"""Files of the repository, and copies of its code that a test can edit."""

import os
import re
import shutil

import yaml

from support.environment import REPOSITORY_ROOT


def read_section(page_name, heading=None):
    """Return the text under a second-level `heading` of a page of docs/, or the whole page."""
    text = (REPOSITORY_ROOT / "docs" / page_name).read_text()
    return text.split(f"\n## {heading}\n")[1].partition("\n## ")[0] if heading else text


def read_code_blocks(page_name, language, heading=None):
    """Return the concatenated fenced code blocks of `language` in the text of `read_section`."""
    return "\n".join(re.findall(rf"(?s)```{language}\n(.*?)```", read_section(page_name, heading)))


def copy_checkout(destination):
    """Copy the package and the workflow, and return the `run_cli` options that run the copy."""
    for name in ("src", "rules", "scripts", "envs", "profiles"):
        shutil.copytree(REPOSITORY_ROOT / name, destination / name)
    shutil.copy(REPOSITORY_ROOT / "Snakefile", destination)
    return {"env": os.environ | {"PYTHONPATH": str(destination / "src")}}


def read_conda_pins():
    """Return the version of each library in envs/sigweave.yaml, by name."""
    environment = yaml.safe_load((REPOSITORY_ROOT / "envs/sigweave.yaml").read_text())
    return dict(requirement.split("==") for requirement in environment["dependencies"][-1]["pip"])
