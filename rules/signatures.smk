# De novo signatures: searches, replicates for each N in chunks, and their gather.
signatures = plan.stages["signatures"]
DE_NOVO = signatures.results / "{extraction}/result.npz"


rule signatures:
    """Target: the de novo signatures of each alphabet, and their matches."""
    input:
        get_target_inputs("signatures"),


rule search_signatures:
    """Run some of the default method's independent searches for candidate signatures."""
    input:
        catalog=signatures.get_catalog_path,
        reference_signatures=signatures.get_fixed_signatures_path,
        sheet_cohort=signatures.get_cohort_path,
    output:
        searches=signatures.factorisations / "{extraction}/searches/{part_index}of{part_count}.npz",
    log:
        LOGS / "search_signatures/{extraction}/{part_index}of{part_count}.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("search_signatures"),
    params:
        call=build_call(
            "stages.factorisation.search_signatures",
            signatures.get_extraction_arguments,
            pass_integers("part_index", "part_count"),
        ),
    script:
        "../scripts/run_job.py"


checkpoint plan_replicates:
    """Merge the searches' candidates, or run a pilot, to find the range of N worth testing."""
    input:
        catalog=signatures.get_catalog_path,
        reference_signatures=signatures.get_fixed_signatures_path,
        sheet_cohort=signatures.get_cohort_path,
        search_parts=deferred(signatures.get_search_paths),
    output:
        ranks=signatures.ranks_pattern,
        candidates=signatures.candidates_pattern,
    log:
        LOGS / "plan_replicates/{extraction}.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("plan_replicates"),
    params:
        call=build_call("stages.factorisation.plan_replicates", signatures.get_extraction_arguments),
    script:
        "../scripts/run_job.py"


rule factorise_replicates:
    """Factorise one chunk of bootstrap replicates at one N."""
    input:
        catalog=signatures.get_catalog_path,
        reference_signatures=signatures.get_fixed_signatures_path,
        sheet_cohort=signatures.get_cohort_path,
        candidates=signatures.candidates_pattern if signatures.is_sparse else [],
    output:
        replicates=signatures.factorisations
        / "{extraction}/rank{rank}/{start_index}-{stop_index}.npz",
    log:
        LOGS / "factorise_replicates/{extraction}/rank{rank}.{start_index}-{stop_index}.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("factorise_replicates"),
    params:
        call=build_call(
            "stages.factorisation.factorise_replicates",
            signatures.get_extraction_arguments,
            pass_integers("rank", "start_index", "stop_index"),
        ),
    script:
        "../scripts/run_job.py"


rule gather_replicates:
    """Choose N from the replicates' silhouettes and errors, and write the solution."""
    input:
        unpack(deferred(signatures.get_replicate_inputs)),
        catalog=signatures.get_catalog_path,
        reference_signatures=signatures.get_fixed_signatures_path,
        sheet_cohort=signatures.get_cohort_path,
    output:
        result=DE_NOVO,
        tables=directory(signatures.results / "{extraction}/tables"),
    log:
        LOGS / "gather_replicates/{extraction}.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("gather_replicates"),
    params:
        call=build_call(
            "stages.factorisation.gather_replicates",
            signatures.get_extraction_arguments,
            signatures.results.settings,
        ),
    script:
        "../scripts/run_job.py"


rule match_de_novo_signatures:
    """Match and decompose the de novo signatures against the known ones."""
    input:
        de_novo=DE_NOVO,
        reference_signatures=signatures.get_known_signatures_path,
        catalog=signatures.get_catalog_path,
    output:
        result=signatures.matches / "{extraction}/result.npz",
        tables=directory(signatures.matches / "{extraction}/tables"),
    log:
        LOGS / "match_de_novo_signatures/{extraction}.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("match_de_novo_signatures"),
    params:
        call=build_call("stages.matching.match_de_novo_signatures"),
    script:
        "../scripts/run_job.py"
