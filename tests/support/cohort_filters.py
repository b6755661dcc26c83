"""A cohort of four samples with germline and recurrent calls."""

from support.variant_files import format_vcf

# Position: 1        10        20
SEQUENCE = "GACGTACCATTTGACACACAGTCTTGAGGC"


def write_filter_study(directory):
    """Write genome.fa, germline.vcf, samples.csv, and cohort.vcf with the samples a to d.

    The samples a and b are from the same patient.
    """
    (directory / "genome.fa").write_text(f">chr1\n{SEQUENCE}\n")
    carriers_by_variant = {
        "3 C T": "abcd",  # in every patient
        "5 T G": "ab",
        "7 CC TT": "c",  # a germline SNP, and a somatic mutation beside it
        "13 GAC G": "d",  # the germline deletion at 18, left-aligned
        "23 C A": "ad",
        "26 G A": "b",
    }
    records = []
    for variant, carriers in carriers_by_variant.items():
        genotypes = " ".join("0/1" if sample in carriers else "0/0" for sample in "abcd")
        records.append(f"1 {variant} PASS . GT {genotypes}")
    (directory / "cohort.vcf").write_text(format_vcf(*records, columns="a b c d"))
    (directory / "germline.vcf").write_text(format_vcf("1 7 C G,T", "1 18 ACA A", "1 26 G C"))
    (directory / "samples.csv").write_text(
        "sample,path,patient\na,cohort.vcf,P\nb,cohort.vcf,P\nc,cohort.vcf,Q\nd,cohort.vcf,R\n"
    )
