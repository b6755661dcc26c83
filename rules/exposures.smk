# The refit of known signatures, in parts of the cohort, and each mutation's attribution.
exposures = plan.stages["exposures"]
INCLUDES_NEW = study.config.exposures.include_new
REFIT = exposures.fits / "{alphabet}/result.npz"


rule exposures:
    """Target: each sample's exposures to the known signatures."""
    input:
        get_target_inputs("exposures"),


rule refit_samples:
    """Select and fit known signatures for each sample of one part of the cohort."""
    input:
        catalog=catalogs.get_catalog_path("{alphabet}"),
        signatures_by_assay=catalogs.rescaled / "{alphabet}.by_assay.npz",
        assays=ASSAY_NAMES,
        sheet_cohort=COHORT if study.sample_tissues else [],
        de_novo=signatures.results / "{alphabet}/result.npz" if INCLUDES_NEW else [],
        de_novo_matches=signatures.matches / "{alphabet}/result.npz" if INCLUDES_NEW else [],
    output:
        part=exposures.fits / "{alphabet}/{part_index}of{part_count}.npz",
    log:
        LOGS / "refit_samples/{alphabet}/{part_index}of{part_count}.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("refit_samples"),
    params:
        call=build_call(
            "stages.exposures.refit_samples",
            exposures.fits.settings,
            pass_integers("part_index", "part_count"),
            sample_tissues=study.sample_tissues,
            aetiologies=study.aetiologies,
        ),
    script:
        "../scripts/run_job.py"


rule gather_refits:
    """Combine the parts into the cohort's tables."""
    input:
        parts=deferred(exposures.get_part_paths),
        catalog=catalogs.get_catalog_path("{alphabet}"),
    output:
        result=REFIT,
        tables=directory(exposures.fits / "{alphabet}/tables"),
    log:
        LOGS / "gather_refits/{alphabet}.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("gather_refits"),
    params:
        call=build_call("stages.exposures.gather_refits"),
    script:
        "../scripts/run_job.py"


rule attribute_batch:
    """Give each mutation of a batch its probability under each signature, and sum them by gene."""
    input:
        mutations=MUTATIONS,
        duplicates=DUPLICATES,
        fit=REFIT,
    output:
        shards=exposures.fits / "{alphabet}/{batch}.zip",
        gene_sums=exposures.fits / "{alphabet}/{batch}.genes.npz",
    log:
        LOGS / "attribute_batch/{alphabet}/{batch}.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("attribute_batch"),
    params:
        call=build_call("stages.exposures.attribute_batch"),
    script:
        "../scripts/run_job.py"


rule gather_attributions:
    """Concatenate the batches' attributions in order of sample, and add up those of each gene."""
    input:
        shard_paths=per_batch(exposures.fits / "{alphabet}/{batch}.zip"),
        gene_sums=per_batch(exposures.fits / "{alphabet}/{batch}.genes.npz"),
    output:
        tables=directory(exposures.fits / "{alphabet}/attributions"),
    log:
        LOGS / "gather_attributions/{alphabet}.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("gather_attributions"),
    params:
        call=build_call("stages.exposures.gather_attributions"),
    script:
        "../scripts/run_job.py"
