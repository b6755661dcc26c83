# A simulated cohort. What was planted in it is in truth/.
samples: samples.tsv
copy_number: segments.tsv
rearrangements: junctions.bedpe
assay: genome
reference:
  fasta: genome.fa.gz
  build: other
  genes: genes.bed
  signatures: [signatures.tsv, signatures.CN48.tsv, signatures.SV32.tsv]
  aetiologies: aetiologies.tsv
sigma:
  cross_validation: [2000]
features:
  regions: {islands: islands.bed}
  tracks: {timing: timing.bedgraph}
