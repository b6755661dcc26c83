# SigMa, in batches of samples. The extended model first learns cloud signatures and a prior from
# the cohort. Their `fold_count` is that of the cross-validation, or 0 for the labels.
sigma = plan.stages["sigma"]
SIGNATURE_SOURCES = [entry / name for entry, name in sigma.signature_sources]
FORKS = sigma.forks / "forks.npz"
COHORT_PARAMETERS = sigma.cohort_parameters / "{threshold}.{fold_count}.npz"
PERMUTATION_TESTS = sigma.permutation_tests / "tests.npz"
CLUSTER_MODEL = sigma.cluster_model / "model.npz"
BATCH_LABELS = sigma.labels / "{batch}.labels.npz"
SIGMA_RESULT = sigma.results / "result.npz"
LABEL_PARAMETERS = (
    COHORT_PARAMETERS.format(threshold=study.config.sigma.threshold, fold_count=0)
    if sigma.is_extended
    else []
)
LABEL_BATCHES = deferred(lambda wildcards: sigma.list_batch_paths(sigma.labels, "labels.npz"))


rule sigma:
    """Target: each substitution's signature, with clouds, transitions and strands."""
    input:
        get_target_inputs("sigma"),


rule index_forks:
    """Read the directions of replication forks, or derive them from a timing track."""
    input:
        path=mark_user_files(study.config.reference.replication),
        genome=GENOME,
    output:
        forks=FORKS,
    log:
        LOGS / "index_forks.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("index_forks"),
    params:
        call=build_call("stages.genome.index_forks"),
    script:
        "../scripts/run_job.py"


rule learn_cohort_parameters:
    """Learn the spectra that occur only in clouds, and the prior, from the whole cohort."""
    input:
        batches=per_batch(MUTATIONS),
        signature_sources=SIGNATURE_SOURCES,
    output:
        cohort_parameters=COHORT_PARAMETERS,
    log:
        LOGS / "learn_cohort_parameters/{threshold}.{fold_count}.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("learn_cohort_parameters"),
    params:
        call=build_call(
            "stages.clouds.learn_cohort_parameters",
            sigma.cohort_parameters.settings,
            pass_integers("threshold", "fold_count"),
        ),
    script:
        "../scripts/run_job.py"


rule match_cloud_signatures:
    """Match and decompose the cloud signatures against the known ones."""
    input:
        cohort_parameters=LABEL_PARAMETERS,
        reference_signatures=plan.catalogs.get_known_signatures_path("SBS96"),
    output:
        tables=directory(sigma.matches / "tables"),
    log:
        LOGS / "match_cloud_signatures.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("match_cloud_signatures"),
    params:
        call=build_call("stages.clouds.match_cloud_signatures"),
    script:
        "../scripts/run_job.py"


rule run_permutation_tests:
    """Test for dependence and for enriched transitions, against each patient's permuted clouds."""
    input:
        batches=per_batch(MUTATIONS),
        signature_sources=SIGNATURE_SOURCES,
        cohort_parameters=LABEL_PARAMETERS,
        cohort=COHORT,
    output:
        tests=PERMUTATION_TESTS,
    log:
        LOGS / "run_permutation_tests.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("run_permutation_tests"),
    params:
        call=build_call("stages.clouds.run_permutation_tests", sigma.permutation_tests.settings),
    script:
        "../scripts/run_job.py"


rule label_batch:
    """Fit SigMa to each sample of a batch, and label its substitutions."""
    input:
        mutations=MUTATIONS,
        signature_sources=SIGNATURE_SOURCES,
        cohort_parameters=LABEL_PARAMETERS,
        genome=GENOME if sigma.is_stranded else [],
        regions=REGIONS if sigma.is_stranded else [],
        genes=GENES,
        forks=FORKS if study.config.reference.replication else [],
    output:
        summary=sigma.labels / "{batch}.summary.npz",
        labels=BATCH_LABELS,
    log:
        LOGS / "label_batch/{batch}.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("label_batch"),
    params:
        call=build_call(
            "stages.labelling.label_batch",
            sigma.labels.settings,
        ),
    script:
        "../scripts/run_job.py"


rule learn_cluster_model:
    """Estimate from the whole cohort how chance clouds and clusters differ."""
    input:
        batches=per_batch(MUTATIONS),
        cohort=COHORT,
    output:
        model=CLUSTER_MODEL,
    log:
        LOGS / "learn_cluster_model.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("learn_cluster_model"),
    params:
        call=build_call("stages.clusters.learn_cluster_model", sigma.cluster_model.settings),
    script:
        "../scripts/run_job.py"


rule classify_batch:
    """Class each cloud of a batch as chance, omikli or kataegis."""
    input:
        labels=BATCH_LABELS,
        cluster_model=CLUSTER_MODEL,
    output:
        classification=sigma.classes / "{batch}.npz",
        shards=sigma.classes / "{batch}.zip",
    log:
        LOGS / "classify_batch/{batch}.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("classify_batch"),
    params:
        call=build_call("stages.clusters.classify_batch"),
    script:
        "../scripts/run_job.py"


rule gather_labels:
    """Combine the batches, and test transitions and strands."""
    input:
        summaries=deferred(lambda wildcards: sigma.list_batch_paths(sigma.labels, "summary.npz")),
        classifications=deferred(lambda wildcards: sigma.list_batch_paths(sigma.classes, "npz")),
        shard_paths=deferred(lambda wildcards: sigma.list_batch_paths(sigma.classes, "zip")),
        signature_sources=SIGNATURE_SOURCES,
        cohort_parameters=LABEL_PARAMETERS,
        permutation_tests=PERMUTATION_TESTS,
        rearrangements=(
            STRUCTURAL_COUNTS["rearrangements"]
            if "rearrangements" in study.structural_files
            else []
        ),
        cohort=COHORT,
    output:
        result=SIGMA_RESULT,
        tables=directory(sigma.results / "tables"),
        mutations=sigma.results / "mutations.tsv.gz",
        clouds=sigma.results / "clouds.tsv.gz",
    log:
        LOGS / "gather_labels.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("gather_labels"),
    params:
        call=build_call("stages.sigma.gather_labels", sigma.results.settings),
    script:
        "../scripts/run_job.py"


rule cross_validate_batch:
    """Compute each model's held-out likelihood for a batch, at one threshold."""
    input:
        mutations=MUTATIONS,
        signature_sources=SIGNATURE_SOURCES,
        cohort_parameters=COHORT_PARAMETERS,
    output:
        gains=sigma.gains / "{threshold}.{fold_count}/{batch}.npz",
    log:
        LOGS / "cross_validate_batch/{threshold}.{fold_count}/{batch}.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("cross_validate_batch"),
    params:
        call=build_call(
            "stages.labelling.cross_validate_batch",
            sigma.gains.settings,
            pass_integers("threshold"),
        ),
    script:
        "../scripts/run_job.py"


rule gather_cross_validation:
    """Concatenate the held-out gains of all batches and thresholds."""
    input:
        tables=per_batch(
            *(
                sigma.gains / f"{threshold}.{study.config.sigma.folds}/{{batch}}.npz"
                for threshold in sigma.cross_validation.settings["thresholds"]
            )
        ),
    output:
        gains=sigma.cross_validation / "cross_validation.tsv",
    log:
        LOGS / "gather_cross_validation.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("gather_cross_validation"),
    params:
        call=build_call("stages.sigma.gather_cross_validation"),
    script:
        "../scripts/run_job.py"


rule compare_regions:
    """Test each signature's enrichment in gene parts and in `features.regions`."""
    input:
        mark_user_files(sigma.regions.input_paths),
        label_batches=LABEL_BATCHES,
        sigma_result=SIGMA_RESULT,
        genome=GENOME,
        genes=GENES,
    output:
        table=sigma.regions / "regions.tsv",
    log:
        LOGS / "compare_regions.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("compare_regions"),
    params:
        call=build_call("stages.features.compare_regions", sigma.regions.settings),
    script:
        "../scripts/run_job.py"


rule compare_tracks:
    """Compare clouds with the sky along each of `features.tracks`."""
    input:
        mark_user_files(sigma.tracks.input_paths),
        label_batches=LABEL_BATCHES,
        sigma_result=SIGMA_RESULT,
        genome=GENOME,
    output:
        table=sigma.tracks / "tracks.tsv",
    log:
        LOGS / "compare_tracks.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("compare_tracks"),
    params:
        call=build_call("stages.features.compare_tracks", sigma.tracks.settings),
    script:
        "../scripts/run_job.py"
