# A sigweave config. Paths are relative to this file. Only the inputs are required.
# Validate it with `sigweave check config.yaml`, then start with `sigweave run config.yaml`.
# docs/config.md describes every key, and docs/recipes.md has complete examples.

# Inputs. The sample sheet has the columns sample and path, and optionally patient and covariates.
samples: samples.tsv
# mutations: cohort.maf.gz # variant files that contain sample names, in place of the column path
# catalog: counts.tsv # a count matrix, in place of variant files
# copy_number: segments.tsv # allele-specific segments
# rearrangements: cohort.bedpe # BEDPE or VCF

reference:
  fasta: genome.fa # the genome that the variants were called against
  # signatures: COSMIC_v3.4_GRCh38 # recommended; or COSMIC_v3.4_GRCh37, or a file
  # genes: genes.gtf.gz # for transcriptional strand asymmetry

# assay: exome # genome, exome or panel; inferred by default
# tissue: breast # the primary site, which adjusts the priors of the reference signatures
# alphabets: [SBS96, DBS78, ID83] # substitutions, doublets and indels; add CN48 and SV32 if given
# output: results

# Variant filters.
# filters:
#   min_allele_fraction: 0.05
#   germline: gnomad.common.vcf.gz # for tumour-only variant calls
# regions:
#   keep: targets.bed # the capture regions of an exome or a panel
#   exclude: blacklist.bed

# Signatures.
# exposures:
#   exclude: artefacts # omit COSMIC's artefact signatures from the refit
# extraction:
#   rank: 4 # the number of de novo signatures; selected automatically by default

# Tests against the sample sheet's columns.
# covariates:
#   adjust: [tissue, age] # confounders
#   controls: {gene: ATP2B4} # a column, and its control level
#   survival:
#     os: {time: os_days, event: os_event}
