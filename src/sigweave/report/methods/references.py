"""The publications that the methods text can cite."""

# Full references by in-text citation.
REFERENCES = {
    "Alexandrov et al. 2013": (
        "Alexandrov LB, Nik-Zainal S, Wedge DC, Campbell PJ, Stratton MR. Deciphering signatures of"
        " mutational processes operative in human cancer. Cell Reports 3:246 (2013)."
    ),
    "Wojtowicz et al. 2019": (
        "Wojtowicz D, Sason I, Huang X, Kim YA, Leiserson MDM, Przytycka TM, Sharan R. Hidden"
        " Markov models lead to higher resolution maps of mutation signature activity in cancer."
        " Genome Medicine 11:49 (2019)."
    ),
    "Alexandrov et al. 2020": (
        "Alexandrov LB et al. The repertoire of mutational signatures in human cancer. Nature"
        " 578:94 (2020)."
    ),
    "Gerstung et al. 2020": (
        "Gerstung M et al. The evolutionary history of 2,658 cancers. Nature 578:122 (2020)."
    ),
    "Koh et al. 2025": (
        "Koh GCC et al. A redefined InDel taxonomy provides insights into mutational signatures."
        " Nature Genetics 57:1132 (2025)."
    ),
    "Steele et al. 2022": (
        "Steele CD et al. Signatures of copy number alterations in human cancer. Nature 606:984"
        " (2022)."
    ),
    "Sztupinszki et al. 2018": (
        "Sztupinszki Z et al. Migrating the SNP array-based homologous recombination deficiency"
        " measures to next generation sequencing data of breast cancer. npj Breast Cancer 4:16"
        " (2018)."
    ),
    "Nik-Zainal et al. 2016": (
        "Nik-Zainal S et al. Landscape of somatic mutations in 560 breast cancer whole-genome"
        " sequences. Nature 534:47 (2016)."
    ),
    "Sondka et al. 2024": (
        "Sondka Z et al. COSMIC: a curated database of somatic variants and clinical data for"
        " cancer. Nucleic Acids Research 52:D1210 (2024)."
    ),
    "Nik-Zainal et al. 2012": (
        "Nik-Zainal S et al. Mutational processes molding the genomes of 21 breast cancers. Cell"
        " 149:979 (2012)."
    ),
    "Mas-Ponte and Supek 2020": (
        "Mas-Ponte D, Supek F. DNA mismatch repair promotes APOBEC3-mediated diffuse hypermutation"
        " in human cancers. Nature Genetics 52:958 (2020)."
    ),
    "Benjamini and Hochberg 1995": (
        "Benjamini Y, Hochberg Y. Controlling the false discovery rate: a practical and powerful"
        " approach to multiple testing. Journal of the Royal Statistical Society B 57:289 (1995)."
    ),
    "Grambsch and Therneau 1994": (
        "Grambsch PM, Therneau TM. Proportional hazards tests and diagnostics based on weighted"
        " residuals. Biometrika 81:515 (1994)."
    ),
}
