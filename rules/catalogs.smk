# From the genome and the variant files to catalogs, in batches of samples.
GENOME = catalogs.genome_path if study.config.reference.fasta else []
REGIONS = catalogs.regions / "regions.npz" if study.has_regions else []
GENES = catalogs.genes / "genes.npz" if study.config.reference.genes else []
TABLE_ROWS = [catalogs.tables / f"{table}.parquet" for table in catalogs.table_shards]
TABLE_HEADERS = [catalogs.tables / f"{table}.headers.npz" for table in catalogs.table_shards]
EXCLUDED_KEYS = catalogs.excluded_keys / "excluded_keys.npz"
MUTATIONS = catalogs.batches / "{batch}.mutations.npz"
DUPLICATES = catalogs.batches / "{batch}.duplicates.npz"
STRUCTURAL_COUNTS = {key: entry / "counts.npz" for key, entry in catalogs.structural.items()}
COHORT = catalogs.cohort_path
SHEET_WARNINGS = catalogs.sheet_match / "warnings.json"
COUNT_QUALITY = catalogs.counts / "quality.npz"


include: "reference.smk"


rule catalogs:
    """Target: the counts of each alphabet, with ledgers and quality flags."""
    input:
        get_target_inputs("catalogs"),


rule pack_genome:
    """Make the FASTA's bases addressable, so that no job has to parse it."""
    input:
        fasta=mark_user_files(study.config.reference.fasta),
    output:
        genome=directory(catalogs.genome_path),
    log:
        LOGS / "pack_genome.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("pack_genome"),
    params:
        call=build_call("stages.genome.pack_genome"),
    script:
        "../scripts/run_job.py"


rule select_regions:
    """Subtract `regions.exclude` from `regions.keep`, and count the trinucleotides left."""
    input:
        mark_user_files(catalogs.regions.input_paths),
        genome=GENOME,
    output:
        regions=catalogs.regions / "regions.npz",
    log:
        LOGS / "select_regions.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("select_regions"),
    params:
        call=build_call("stages.genome.select_regions", catalogs.regions.settings),
    script:
        "../scripts/run_job.py"


rule index_genes:
    """Read the protein-coding genes as intervals on each strand."""
    input:
        path=mark_user_files(study.config.reference.genes),
        genome=GENOME,
    output:
        genes=catalogs.genes / "genes.npz",
    log:
        LOGS / "index_genes.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("index_genes"),
    params:
        call=build_call("stages.genome.index_genes"),
    script:
        "../scripts/run_job.py"


checkpoint index_table:
    """Parse multi-sample files once, sort their rows by sample, and list the samples."""
    input:
        lambda wildcards: mark_user_files(catalogs.get_table_paths(wildcards)),
    output:
        samples=catalogs.get_sample_list_path("{table}"),
        rows=catalogs.tables / "{table}.parquet",
        headers=catalogs.tables / "{table}.headers.npz",
    log:
        LOGS / "index_table/{table}.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("index_table"),
    params:
        call=build_call(
            "stages.catalogs.index_table",
            catalogs.tables.settings,
            lambda wildcards: {"sources": catalogs.table_shards[wildcards.table]},
        ),
    script:
        "../scripts/run_job.py"


rule collect_variant_keys:
    """List a batch's variants, for the filters that need the whole cohort."""
    input:
        lambda wildcards: mark_user_files(catalogs.get_batch_paths(wildcards)),
        genome=GENOME,
        table_paths=TABLE_ROWS,
        table_headers=TABLE_HEADERS,
    output:
        variant_keys=catalogs.variant_keys / "{batch}.npz",
    log:
        LOGS / "collect_variant_keys/{batch}.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("collect_variant_keys"),
    params:
        call=build_call(
            "stages.catalogs.collect_variant_keys",
            catalogs.variant_keys.settings,
            catalogs.get_batch_arguments,
        ),
    script:
        "../scripts/run_job.py"


rule find_excluded_variants:
    """Find the variants that `filters.germline` and `filters.max_carriers` exclude."""
    input:
        mark_user_files(study.config.filters.germline),
        batches=per_batch(catalogs.variant_keys / "{batch}.npz"),
        genome=GENOME,
    output:
        excluded_keys=EXCLUDED_KEYS,
    log:
        LOGS / "find_excluded_variants.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("find_excluded_variants"),
    params:
        call=build_call(
            "variants.cohort_filters.find_excluded_variants",
            catalogs.excluded_keys.settings,
            patients=study.sheet.patients,
        ),
    script:
        "../scripts/run_job.py"


rule count_batch:
    """Filter, normalise and count the variants of one batch of samples."""
    input:
        lambda wildcards: mark_user_files(catalogs.get_batch_paths(wildcards)),
        genome=GENOME,
        table_paths=TABLE_ROWS,
        table_headers=TABLE_HEADERS,
        regions=REGIONS,
        genes=GENES if study.needs_genes else [],
        excluded_keys=EXCLUDED_KEYS if study.config.filters.has_cohort_filters else [],
    output:
        counts=catalogs.batches / "{batch}.counts.npz",
        mutations=MUTATIONS,
        duplicates=DUPLICATES,
    log:
        LOGS / "count_batch/{batch}.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("count_batch"),
    params:
        call=build_call(
            "stages.catalogs.count_batch", catalogs.batches.settings, catalogs.get_batch_arguments
        ),
    script:
        "../scripts/run_job.py"


rule count_copy_number:
    """Count the cohort's copy number segments and HRD scars."""
    input:
        mark_user_files(catalogs.structural["copy_number"].input_paths),
        genome=GENOME,
    output:
        counts=STRUCTURAL_COUNTS["copy_number"],
    log:
        LOGS / "count_copy_number.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("count_copy_number"),
    params:
        call=build_call(
            "stages.structural.count_copy_number",
            catalogs.structural["copy_number"].settings,
            sources=study.structural_files.get("copy_number"),
        ),
    script:
        "../scripts/run_job.py"


rule count_rearrangements:
    """Count the cohort's junctions. One job, as a file's strands can explain another's."""
    input:
        mark_user_files(catalogs.structural["rearrangements"].input_paths),
        genome=GENOME,
    output:
        counts=STRUCTURAL_COUNTS["rearrangements"],
    log:
        LOGS / "count_rearrangements.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("count_rearrangements"),
    params:
        call=build_call(
            "stages.structural.count_rearrangements",
            catalogs.structural["rearrangements"].settings,
            sources=study.structural_files.get("rearrangements"),
        ),
    script:
        "../scripts/run_job.py"


rule gather_catalogs:
    """Combine the batches, count matrices and structural counts, and flag samples."""
    input:
        batches=per_batch(catalogs.batches / "{batch}.counts.npz"),
        genome=GENOME if study.has_variants else [],
        matrix_paths=mark_user_files(study.config.catalog),
        structural_counts=[STRUCTURAL_COUNTS[key] for key in study.structural_files],
        regions=REGIONS,
    output:
        **{alphabet: catalogs.get_catalog_path(alphabet) for alphabet in study.alphabets},
        tables=directory(catalogs.counts / "tables"),
        cohort=COHORT,
        quality=COUNT_QUALITY,
    log:
        LOGS / "gather_catalogs.log",
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("gather_catalogs"),
    params:
        call=build_call("stages.catalogs.gather_catalogs", patients=study.sheet.patients),
    script:
        "../scripts/run_job.py"


rule validate_sheet:
    """Match the sheets to the samples that the inputs name. No result is published before."""
    input:
        cohort=COHORT,
    output:
        warnings=SHEET_WARNINGS,
    log:
        LOGS / "validate_sheet.log",
    priority: 1
    conda:
        "../envs/sigweave.yaml"
    resources:
        **get_resources("validate_sheet"),
    params:
        call=build_call("stages.catalogs.validate_sheet", sheet=study.sheet.descriptions),
    script:
        "../scripts/run_job.py"
