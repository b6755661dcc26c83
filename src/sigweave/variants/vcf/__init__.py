"""Reader for VCF and BCF. Text is parsed here, because htslib rejects plain gzip and extra columns.

`scan` makes one pass over the file and collects each sample column's evidence for each allele.
From that, `tumors` classifies the columns as tumours or normals, and `carriers` determines the
somatic alleles of each tumour. All rules depend on the fields present, never on a caller's name.
"""
