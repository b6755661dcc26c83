"""docs/config.md and the template of `sigweave init` against the config's schema."""

import re

import yaml
from support.checkout import read_section
from support.environment import REPOSITORY_ROOT

from sigweave.config import Config


def test_every_config_key_is_documented_once():
    keys = list(Config.iter_dotted_keys())
    leaf_keys = [key for key in keys if not any(child.startswith(f"{key}.") for child in keys)]

    documented_keys = re.findall(r"(?m)^\| `([\w.]+)`", read_section("config.md", "Keys"))

    assert sorted(documented_keys) == sorted(leaf_keys)


def test_template_is_valid_with_every_key_uncommented():
    template = (REPOSITORY_ROOT / "config/config.yaml").read_text()

    values = yaml.safe_load(re.sub(r"(?m)^( *)# (?= *\w+:)", r"\1", template))

    assert Config.from_mapping(values).covariates.survival["os"].event == "os_event"
