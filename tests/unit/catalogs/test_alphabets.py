"""Channel assignment in the alphabets of small mutations."""

import pytest
from support.catalog_inputs import build_genome, build_mutations

from sigweave.catalogs.alphabets import ALPHABETS, normalise_channel_label
from sigweave.catalogs.counting import ChannelClassifier, count_channels
from sigweave.catalogs.kataegis import build_kataegis_table
from sigweave.genome.annotation import read_genes

# Each file has protein-coding genes at 1-8 (+) and 5-16 (-). A gene at 17-20 must be ignored.
GENE_FILES = {
    "bed12": (
        "1\t0\t8\tx\t0\t+\t0\t8\t0\t1\t8,\t0,\n"
        "1\t4\t16\tx\t0\t-\t4\t9\t0\t1\t12,\t0,\n"
        "1\t16\t20\tx\t0\t+\t16\t16\t0\t1\t4,\t0,\n"
    ),
    "exons.gtf": (
        'chr1\tx\texon\t1\t2\t.\t+\t.\tgene_id "g"; transcript_id "a";\n'
        'chr1\tx\tCDS\t7\t8\t.\t+\t.\tgene_id "g"; transcript_id "a";\n'
        'chr1\tx\texon\t5\t16\t.\t-\t.\tgene_id "g"; transcript_id "b";\n'
        'chr1\tx\tCDS\t9\t9\t.\t-\t.\tgene_id "g"; transcript_id "b";\n'
        'chr1\tx\texon\t17\t20\t.\t+\t.\tgene_id "g"; transcript_id "c";\n'
    ),
    "refseq.gff3": (
        "NC_000067.7\tx\tregion\t1\t20\t.\t+\t.\tID=r;Name=1;chromosome=1;genome=chromosome\n"
        "NC_000067.7\tx\tgene\t1\t8\t.\t+\t.\tID=a;gene_biotype=protein_coding\n"
        "NC_000001.11\tx\tgene\t5\t16\t.\t-\t.\tID=b;gene_biotype=protein_coding\n"
        "NT_1.1\tx\tregion\t1\t20\t.\t+\t.\tID=s;Name=1;chromosome=1;genome=genomic\n"
        "NT_1.1\tx\tgene\t17\t20\t.\t+\t.\tID=c;gene_biotype=protein_coding\n"
    ),
    "genes.bed": "1\t0\t8\ta\t0\t+\nchr1\t4\t16\tb\t0\t-\n",
    "genes.gtf": (
        "#!x\n"
        '1\tx\tgene\t1\t8\t.\t+\t.\tgene_id "a"; gene_type "protein_coding";\n'
        '1\tx\tgene\t5\t16\t.\t-\t.\tgene_id "b"; gene_type "protein_coding";\n'
        '1\tx\tgene\t17\t20\t.\t+\t.\tgene_id "c"; gene_type "lncRNA";\n'
    ),
    "genes.gff3": (
        "##gff-version 3\n"
        "1\tx\tgene\t1\t8\t.\t+\t.\tID=a;biotype=protein_coding\n"
        "1\tx\tgene\t5\t16\t.\t-\t.\tID=b\n"
        "##FASTA\n"
        ">1\n"
    ),
}


@pytest.mark.parametrize(
    ("sequence", "variant", "alphabet_name", "expected_label"),
    [
        ("TAGCC", (3, "G", "T"), "SBS96", "G[C>A]T"),
        ("TAGCC", (3, "G", "T"), "SBS1536", "GG[C>A]TA"),
        ("TAGCC", (3, "G", "T"), "SBS6", "C>A"),
        ("TGGCC", (2, "GG", "AA"), "DBS78", "CC>TT"),
        ("TATCC", (2, "AT", "TG"), "DBS78", "AT>CA"),
        ("GTTTTTTG", (1, "G", "GT"), "ID83", "1:Ins:T:5"),
        ("GAAAG", (3, "AA", "A"), "ID83", "1:Del:T:2"),
        ("GCACACACAG", (5, "ACA", "A"), "ID83", "2:Del:R:3"),
        ("GTAGCCTAGG", (3, "AGCCTA", "A"), "ID83", "5:Del:M:3"),
        ("GTAGCCTAGG", (3, "AGCCTA", "A"), "MIXED100", "indel_microhomology"),
        ("GACTG", (1, "GACT", "G"), "ID83", "3:Del:R:0"),
    ],
)
def test_variant_gets_expected_channel(tmp_path, sequence, variant, alphabet_name, expected_label):
    genome = build_genome(tmp_path, sequence)
    mutations = build_mutations(tmp_path, genome, [("S", 1, *variant)])

    channels = ChannelClassifier(genome).assign_channels(mutations, alphabet_name)

    assert list(channels.dropna()) == [expected_label]


@pytest.mark.parametrize("file_name", GENE_FILES)
def test_transcriptional_strands_agree_across_gene_formats(tmp_path, file_name):
    genome = build_genome(tmp_path, "ACAGACACACAGAAAAACAA")
    gene_path = tmp_path / file_name
    gene_path.write_text(GENE_FILES[file_name])
    classifier = ChannelClassifier(genome, read_genes(gene_path, genome))
    sites = [(2, "C"), (4, "G"), (6, "C"), (8, "C"), (10, "C"), (12, "G"), (18, "C")]
    mutations = build_mutations(tmp_path, genome, [("S", 1, pos, ref, "T") for pos, ref in sites])

    strand_prefixes = {
        name: "".join(label[0] for label in classifier.assign_channels(mutations, name).dropna())
        for name in ("SBS384", "SBS288", "SBS192")
    }

    assert strand_prefixes == {"SBS384": "UTBBTUN", "SBS288": "UTTUTUN", "SBS192": "UTTU"}


def test_kataegis_requires_six_mutations_within_mean_distance(tmp_path):
    genome = build_genome(tmp_path, "C" * 60_000)
    positions = [
        *range(100, 5101, 1000),  # six mutations at the maximum distance
        *range(20_000, 20_050, 10),  # only five mutations
        *range(40_000, 45_006, 1001),  # six mutations just above the maximum distance
    ]
    mutations = build_mutations(tmp_path, genome, [("S", 1, pos, "C", "T") for pos in positions])

    events = build_kataegis_table(mutations)
    channels = ChannelClassifier(genome).assign_channels(mutations, "MIXED100")
    counts = count_channels(mutations["sample"].array, channels)["S"]

    assert events.to_numpy().tolist() == [["S", "1", 100, 5100, 6]]
    assert counts[counts > 0].to_dict() == {"C[C>T]C": 11, "kataegis": 6}


@pytest.mark.parametrize("alphabet_name", ALPHABETS)
def test_no_alias_collides_with_another_channel_label(alphabet_name):
    labels = ALPHABETS[alphabet_name].labels

    assert tuple(map(normalise_channel_label, labels)) == labels
