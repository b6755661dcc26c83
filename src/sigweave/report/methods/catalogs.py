"""The methods text on the input, its filters, and the mutational catalogs."""

from collections.abc import Iterator
from pathlib import Path

from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.catalogs.alphabets.sv32 import MIN_JUNCTION_LENGTH
from sigweave.report.data import ReportData
from sigweave.report.findings.assays import describe_assays
from sigweave.report.labels import join_words


def describe_catalogs(results: ReportData) -> Iterator[str]:
    """Describe how each kind of input was counted, and the samples' assays."""
    if results.config["catalog"]:
        yield "Mutational catalogs were supplied as count matrices."
    if "catalogs/ledger.tsv" in results:
        yield from _describe_filters(results)
        yield from _describe_classification(results)
    yield from _describe_structural(results)
    yield describe_assays(results)


def _describe_filters(results: ReportData) -> Iterator[str]:
    filters = results.config["filters"]
    if criteria := _list_call_criteria(results):
        yield f"Somatic variant calls were required to have {join_words(criteria)}."
    if not filters["genotypes"]:
        yield "Genotypes were ignored."
    if filters["germline"]:
        yield f"Alleles listed in {Path(filters['germline']).name} were excluded as germline."
    if filters["max_carriers"] < 1:
        yield (
            f"Variants present in over {100 * filters['max_carriers']:g}% of the patients, and in"
            " at least two, were excluded."
        )


def _list_call_criteria(results: ReportData) -> list[str]:
    """Return a noun phrase for each active filter on variant calls."""
    filters = results.config["filters"]
    regions = results.config["regions"]
    criteria = []
    if filter_criterion := _format_filter_criterion(results):
        criteria.append(filter_criterion)
    if filters["min_allele_fraction"]:
        criteria.append(f"a variant allele fraction of at least {filters['min_allele_fraction']}")
    if filters["max_allele_fraction"] < 1:
        criteria.append(f"a variant allele fraction of at most {filters['max_allele_fraction']}")
    if filters["min_depth"]:
        criteria.append(f"a read depth of at least {filters['min_depth']}")
    if regions["keep"]:
        criteria.append(f"a position inside the regions of {Path(regions['keep']).name}")
    if regions["exclude"]:
        criteria.append(f"a position outside the regions of {Path(regions['exclude']).name}")
    return criteria


def _format_filter_criterion(results: ReportData) -> str:
    """Return a noun phrase for `filters.accept`, or "" if it accepts every FILTER value."""
    values = dict.fromkeys(["PASS", *results.config["filters"]["accept"]])
    if "any" in map(str.lower, values):
        return ""
    return f"a filter status of {join_words(values, 'or')} (where one was given)"


def _describe_classification(results: ReportData) -> Iterator[str]:
    alphabets = [name for name in results.alphabets if ALPHABETS[name].input_kind == "mutations"]
    step = "classified by the sequence context given in the input"
    if fasta := results.config["reference"]["fasta"]:
        step = f"normalised against the reference genome {Path(fasta).name}"
    yield f"Variants were {step}, and counted in the channels of {join_words(alphabets)}."
    if "ID89" in alphabets:
        yield "ID89 follows Koh et al. 2025, except that indels in long repeats were retained."
    if any(ALPHABETS[name].mutation_class == "substitutions" for name in alphabets):
        verb = "included in" if results.config["doublets"] == "keep" else "excluded from"
        yield f"Substitutions at adjacent bases were {verb} the single-base substitutions."


def _describe_structural(results: ReportData) -> Iterator[str]:
    """Describe how copy number segments and rearrangements were counted."""
    if "catalogs/scars.tsv" in results:
        yield (
            "Copy number segments were classified as CN48 (Steele et al. 2022), with copy numbers"
            " rounded to integers."
        )
        if results.get_table("catalogs/scars.tsv", index=True)["sum"].notna().any():
            yield (
                "Genomic scars of homologous recombination deficiency (loss of heterozygosity,"
                " telomeric allelic imbalance and large-scale state transitions) were counted as in"
                " Sztupinszki et al. 2018."
            )
    if "catalogs/junctions.tsv" in results:
        criterion = _format_filter_criterion(results)
        yield (
            f"Rearrangements{f' with {criterion}' if criterion else ''} were classified as SV32"
            f" (Nik-Zainal et al. 2016), excluding those shorter than {MIN_JUNCTION_LENGTH:,} bp."
        )
        conventions = results.get_table("catalogs/junctions.tsv")["strands"].dropna().unique()
        for convention in sorted(conventions):
            deletion_strands = "+ +" if convention == "brass" else "+ -"
            yield f"In BEDPE input, the strands {deletion_strands} denoted a deletion."
