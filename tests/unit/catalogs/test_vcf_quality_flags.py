"""Quality flags that depend on a VCF's genotypes and read counts."""

from support.variant_files import format_vcf

import sigweave as sw


def test_formalin_damage_and_control_genotypes_are_flagged(tmp_path):
    (tmp_path / "genome.fa").write_text(f">1\n{'ACG' * 400}\n")
    clonal = [f"1 {pos} C G PASS . GT:AD 0/1:60,40" for pos in range(602, 1190, 6)]
    low_fraction = [f"1 {pos} C T PASS . GT:AD 0/1:97,3" for pos in range(2, 600, 6)]
    hom_ref = [f"1 {pos} C T PASS . GT:AD 0/0:9,0" for pos in range(2, 600, 6)]
    (tmp_path / "a.vcf").write_text(format_vcf(*low_fraction, *clonal, columns="a"))
    (tmp_path / "b.vcf").write_text(format_vcf(*hom_ref, *clonal, columns="b"))

    catalogs = sw.catalog(list(tmp_path.glob("*.vcf")), fasta=tmp_path / "genome.fa")

    assert list(catalogs.quality["flags"]) == ["formalin_damage", "not_in_genotype"]
