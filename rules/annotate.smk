# The variant files again, with each counted allele's likeliest signature.
annotate = plan.stages["annotate"]
ALLELE_LABELS = annotate.labels / "{batch}.npz"


rule annotate:
    """Target: a copy of each variant file with signatures. It is not part of `report`."""
    input:
        get_target_inputs("annotate"),


rule annotate_batch:
    """Find the likeliest signature of each counted allele of a batch."""
    input:
        mutations=MUTATIONS,
        duplicates=DUPLICATES,
        fits=[REFIT.format(alphabet=alphabet) for alphabet in annotate.alphabets],
    output:
        labels=ALLELE_LABELS,
    log:
        LOGS / "annotate_batch/{batch}.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("annotate_batch"),
    params:
        call=build_call("stages.annotate.annotate_batch"),
    script:
        "../scripts/run_job.py"


rule annotate_files:
    """Copy a group of variant files, and add the labels of their alleles."""
    input:
        lambda wildcards: mark_user_files(annotate.paths_by_group[wildcards.file_group]),
        batches=per_batch(ALLELE_LABELS),
    output:
        files=directory(annotate.copies / "{file_group}"),
    log:
        LOGS / "annotate_files/{file_group}.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("annotate_files"),
    params:
        call=build_call(
            "stages.annotate.annotate_files",
            annotate.get_group_arguments,
            aetiologies=study.aetiologies,
        ),
    script:
        "../scripts/run_job.py"
