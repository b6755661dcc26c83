"""The rule graph in docs/architecture.md."""

import re

from support.environment import REPOSITORY_ROOT
from support.workflow import RULE_NAMES


def test_documented_graph_names_every_rule():
    text = (REPOSITORY_ROOT / "docs/architecture.md").read_text()
    graph = re.search(r"(?s)flowchart TD\n(.*?)```", text)[1]
    assert set(re.findall(r"\w+", graph)) == RULE_NAMES
