# The report and its figures.
report_stage = plan.stages["report"]


rule write_report:
    """Draw the figures and write the page, from the cached tables and not the published ones."""
    input:
        [*report_stage.shown_destinations],
        cohort=COHORT,
        label_batches=LABEL_BATCHES,
    output:
        page=directory(report_stage.page / "page"),
    log:
        LOGS / "write_report.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("write_report"),
    params:
        call=build_call(
            "workflow.report_job.write_report",
            report_stage.page.settings,
            destinations=report_stage.shown_destinations,
            sheet=study.sheet.descriptions,
            versions=plan.snapshot.versions,
        ),
    script:
        "../scripts/run_job.py"
