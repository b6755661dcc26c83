# Each tumour's mutational processes, from its counts and its refits.
processes = plan.stages["processes"]


rule processes:
    """Target: the calls of HRD, MMRD and other processes in each tumour."""
    input:
        get_target_inputs("processes"),


rule call_processes:
    """Call each process in each tumour, with a probability and the evidence."""
    input:
        cohort=COHORT,
        assays=ASSAYS,
        fits=[REFIT.format(alphabet=alphabet) for alphabet in study.refitted_alphabets],
    output:
        result=processes.calls / "result.npz",
        tables=directory(processes.calls / "tables"),
    log:
        LOGS / "call_processes.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("call_processes"),
    params:
        call=build_call("stages.processes.call_processes", aetiologies=study.aetiologies),
    script:
        "../scripts/run_job.py"
