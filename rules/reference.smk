# Part of the catalog stage: each sample's assay, and the known signatures rescaled to it.
CONTEXTS = catalogs.contexts / "contexts.npz"
REFERENCE = catalogs.reference / "reference.npz"
ASSAYS = catalogs.assays / "assays.npz"
ASSAY_NAMES = catalogs.rescaled / "assay_names.npz"


rule count_contexts:
    """Count the trinucleotides in the genome, the callable regions and custom assays."""
    input:
        mark_user_files(study.assay_paths),
        genome=GENOME,
        regions=REGIONS,
    output:
        contexts=CONTEXTS,
    log:
        LOGS / "count_contexts.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("count_contexts"),
    params:
        call=build_call("stages.assays.count_contexts", catalogs.contexts.settings),
    script:
        "../scripts/run_job.py"


rule assign_assays:
    """Determine each sample's assay and its size, and complete the quality table."""
    input:
        cohort=COHORT,
        sheet_cohort=COHORT if study.sample_assays else [],
        quality=COUNT_QUALITY,
        contexts=CONTEXTS,
    output:
        assays=ASSAYS,
        quality=catalogs.assays / "quality.tsv",
    log:
        LOGS / "assign_assays.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("assign_assays"),
    params:
        call=build_call(
            "stages.assays.assign_assays",
            catalogs.assays.settings,
            sample_assays=catalogs.assays.sheet_values,
        ),
    script:
        "../scripts/run_job.py"


rule read_reference:
    """Read the known signatures. Local, as compute nodes may be unable to fetch COSMIC's."""
    input:
        mark_user_files(catalogs.reference.input_paths),
    output:
        reference=REFERENCE,
    log:
        LOGS / "read_reference.log",
    localrule: True
    conda:
        "../envs/sigweave.yaml"
    params:
        call=build_call("stages.known.read_reference", catalogs.reference.settings),
    script:
        "../scripts/run_job.py"


rule rescale_reference:
    """Rescale the known signatures to every assay, and select the version for each sample."""
    input:
        reference=REFERENCE,
        contexts=CONTEXTS,
        sheet_cohort=COHORT if catalogs.rescaled.sheet_values else [],
        assays=ASSAYS if catalogs.uses_inferred_assays else [],
        catalog=catalogs.get_catalog_path(catalogs.test_alphabet) if catalogs.test_alphabet else [],
    output:
        **{
            alphabet: catalogs.get_known_signatures_path(alphabet)
            for alphabet in study.reference_sources
        },
        **{
            f"{alphabet}_by_assay": catalogs.rescaled / f"{alphabet}.by_assay.npz"
            for alphabet in study.reference_sources
        },
        assay_names=ASSAY_NAMES,
    log:
        LOGS / "rescale_reference.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("rescale_reference"),
    params:
        call=build_call(
            "stages.known.rescale_reference",
            catalogs.rescaled.settings,
            sample_assays=catalogs.rescaled.sheet_values,
        ),
    script:
        "../scripts/run_job.py"
