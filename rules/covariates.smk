# The exposures and calls of every stage against the sample sheet's covariates.
covariates = plan.stages["covariates"]


rule covariates:
    """Target: the tests against the sample sheet's further columns."""
    input:
        get_target_inputs("covariates"),


rule compare_covariates:
    """Test each signature and call against each covariate, and each level against its control."""
    input:
        results=[entry / name for entry, name in covariates.tested_results],
        catalogs=[*map(catalogs.get_catalog_path, study.alphabets)],
        cohort=COHORT,
    output:
        tables=directory(covariates.tests / "tables"),
    log:
        LOGS / "compare_covariates.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("compare_covariates"),
    params:
        call=build_call(
            "stages.covariates.compare_covariates",
            covariates.tests.settings,
            sheet=study.sheet.descriptions,
        ),
    script:
        "../scripts/run_job.py"
