# sigweave: from a cohort's variant files to mutational signatures.
# docs/architecture.md has the rule graph.
from snakemake.utils import min_version

min_version("9.27")


include: "rules/common.smk"
include: "rules/publish.smk"


rule report:
    """Default target: every stage that the inputs allow, and one page on all of them."""
    default_target: True
    input:
        get_target_inputs("report"),


# Each stage has a file of rules. The other stages' files also hold a target of the stage's name.
for stage_name in plan.stages:

    include: f"rules/{stage_name}.smk"
