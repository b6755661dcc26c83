# The timing of mutations and signatures, in parts of the cohort's patients.
from functools import partial

evolution = plan.stages["evolution"]
CLONAL_SEGMENTS = evolution.segments / "segments.npz"


rule evolution:
    """Target: each tumour's clones, and its signatures from early to late to subclonal."""
    input:
        get_target_inputs("evolution"),


rule read_clonal_segments:
    """Parse the allele-specific copy numbers once for all parts."""
    input:
        mark_user_files(evolution.segments.input_paths),
    output:
        segments=CLONAL_SEGMENTS,
    log:
        LOGS / "read_clonal_segments.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("read_clonal_segments"),
    params:
        call=build_call(
            "stages.evolution.read_clonal_segments",
            evolution.segments.settings,
            sources=evolution.segment_sources,
        ),
    script:
        "../scripts/run_job.py"


rule time_patients:
    """Fit the clones of one part of the patients, and test their signatures for a change."""
    input:
        catalog=catalogs.get_catalog_path(evolution.alphabet),
        cohort=COHORT,
        sheet_cohort=COHORT,
        fit=REFIT.format(alphabet=evolution.alphabet) if evolution.alphabet else [],
        mutation_batches=per_batch(MUTATIONS) if evolution.has_positions else [],
        segments=CLONAL_SEGMENTS if evolution.segment_sources else [],
    output:
        tables=evolution.timings / "{part_index}of{part_count}.npz",
        shards=evolution.timings / "{part_index}of{part_count}.zip",
    log:
        LOGS / "time_patients/{part_index}of{part_count}.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("time_patients"),
    params:
        call=build_call(
            "stages.evolution.time_patients",
            evolution.timings.settings,
            pass_integers("part_index", "part_count"),
            purities=evolution.inputs.purities,
            sexes=evolution.inputs.sexes,
            parents=evolution.inputs.parents,
            aetiologies=study.aetiologies,
        ),
    script:
        "../scripts/run_job.py"


rule gather_evolution:
    """Combine the parts, and test the cohort's changes with one observation a patient."""
    input:
        parts=deferred(partial(evolution.list_part_paths, ".npz")),
        shard_paths=deferred(partial(evolution.list_part_paths, ".zip")),
    output:
        tables=directory(evolution.timings / "tables"),
    log:
        LOGS / "gather_evolution.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("gather_evolution"),
    params:
        call=build_call("stages.evolution.gather_evolution"),
    script:
        "../scripts/run_job.py"
