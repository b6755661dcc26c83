# From the cache to the results directory.


rule publish_stage:
    """Copy a stage's cached outputs to the results, and withdraw outdated stages."""
    input:
        get_publish_inputs,
    output:
        sentinel=plan.get_sentinel_path("{stage}"),
    log:
        LOGS / "publish_stage/{stage}.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("publish_stage"),
    params:
        call=build_call(
            "workflow.publish.publish_stage",
            lambda wildcards: plan.get_publish_arguments(wildcards.stage),
        ),
    script:
        "../scripts/run_job.py"


rule resolve_result_path:
    """Let a command, or another workflow's rule, request a result by its path. It starts no job."""
    input:
        lambda wildcards: get_target_inputs(plan.stages_by_result[wildcards.file].name)(wildcards),
    output:
        update(str(study.output_directory / "{file}")),
    wildcard_constraints:
        file="|".join(map(re.escape, plan.stages_by_result)),
    localrule: True
