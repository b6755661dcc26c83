"""One tumour's calls as each caller writes them, following that caller's source or manual.

VarDict: var2vcf_paired.pl 1.8.2. LoFreq: lofreq2_somatic.py. Octopus: somatic_call.cpp and its
0.7 output. FreeBayes: its headers and records. DRAGEN: Illumina's guide to somatic mode, 4.2.
DeepSomatic: its README, 1.10. ClairS: shared/vcf.py. PCAWG: records of the consensus
set. Mutect2: Mutect2FilteringEngine.java. SAGE: VariantVCF.java, 3.4. SomaticSniper: output_vcf.c.
The others follow the real files in the public data.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

DEPTH = 50  # of every call, in every column


@dataclass(frozen=True)
class Call:
    pos: int
    ref: str
    alt: str
    alt_reads: int  # in the tumour
    status: str = "somatic"  # or "germline", or "failed"

    @property
    def is_indel(self):
        return len(self.ref) != len(self.alt)


@dataclass(frozen=True)
class Caller:
    """A caller's VCF style. In `columns` and `meta`, {T} and {N} stand for the sample names."""

    columns: str  # space-separated
    # Returns the FORMAT values of one column, keyed by field.
    build_cell: Callable = lambda call, alt_reads, is_tumor: {}
    build_info: Callable = lambda call: {}  # the value None denotes a flag
    germline_filter: str | None = None  # FILTER of germline calls; None if they are not written
    meta: tuple = ()
    needs_normal: bool = False  # whether only the normal's genotype identifies germline calls
    field_numbers: str = ""  # overrides of `_DEFAULT_FIELD_NUMBERS`
    declared_fields: tuple = ()  # (INFO or FORMAT, key) in the header even if no record has them

    @property
    def tumor_mask(self):
        """For each column, whether it is the tumour."""
        return [bool(re.fullmatch("{T}|TUMOU?R|SAMPLE", name)) for name in self.columns.split()]

    def get_filter(self, call):
        """Return the FILTER of `call`, or None if the caller does not write it."""
        return {"somatic": "PASS", "failed": "weak", "germline": self.germline_filter}[call.status]


def _call_genotype(alt_reads):
    return "0/1" if alt_reads > 2 else "0/0"


def _build_depth_fields(alt_reads):
    return {"AD": f"{DEPTH - alt_reads},{alt_reads}", "DP": DEPTH}


def _build_base_counts(call, alt_reads, key_template, tier_count=1):
    counts = dict.fromkeys("ACGT", 0) | {call.ref[0]: DEPTH - alt_reads, call.alt[0]: alt_reads}
    return {
        key_template.format(base): ",".join([str(count)] * tier_count)
        for base, count in counts.items()
    }


def _build_somatic_flag(call):
    return {} if call.status == "germline" else {"SOMATIC": None}


def _build_mutect2_cell(call, alt_reads, is_tumor):
    """Mutect2's and DRAGEN's genotypes indicate only which column is the tumour."""
    genotype = "0/1" if is_tumor else "0/0"
    return {"GT": genotype, **_build_depth_fields(alt_reads), "AF": alt_reads / DEPTH or 0.02}


def _build_strelka_cell(call, alt_reads, is_tumor):
    if not call.is_indel:
        return {"DP": DEPTH, "FDP": 0} | _build_base_counts(call, alt_reads, "{}U", tier_count=2)
    ref_reads = DEPTH - alt_reads
    return {"DP": DEPTH, "TAR": f"{ref_reads},{ref_reads}", "TIR": f"{alt_reads},{alt_reads}"}


def _build_sanger_cell(call, alt_reads, is_tumor):
    """Write substitutions as CaVEMan does, and indels as Pindel does."""
    if not call.is_indel:
        forward_counts = _build_base_counts(call, alt_reads, "F{}Z")
        reverse_counts = {f"R{base}Z": 0 for base in "ACGT"}
        return {"GT": "0|1" if is_tumor else "0|0"} | forward_counts | reverse_counts
    return {"GT": "./.", "PR": DEPTH, "NR": 0, "PU": alt_reads, "NU": 0}


def _build_varscan_cell(call, alt_reads, is_tumor):
    return {"GT": _call_genotype(alt_reads), "DP": DEPTH, "RD": DEPTH - alt_reads, "AD": alt_reads}


def _build_muse_cell(call, alt_reads, is_tumor):
    status = 2 if is_tumor else "."
    return {"GT": _call_genotype(alt_reads), **_build_depth_fields(alt_reads), "SS": status}


def _build_somatic_sniper_cell(call, alt_reads, is_tumor):
    tumor_status = 1 if call.status == "germline" else 2
    return {
        "GT": _call_genotype(alt_reads),
        "DP": DEPTH,
        "DP4": f"{DEPTH - alt_reads},0,{alt_reads},0",
        "SS": tumor_status if is_tumor else ".",
    }


def _build_sage_cell(call, alt_reads, is_tumor):
    return {"GT": "./.", **_build_depth_fields(alt_reads), "AF": alt_reads / DEPTH}


def _build_vardict_cell(call, alt_reads, is_tumor):
    heterozygous_genotype = "1/0" if alt_reads >= DEPTH / 2 else "0/1"
    return {
        "GT": heterozygous_genotype if alt_reads else "0/0",
        "VD": alt_reads,
        "ALD": f"{alt_reads},0",
        "RD": f"{DEPTH - alt_reads},0",
        **_build_depth_fields(alt_reads),
        "AF": alt_reads / DEPTH,
    }


def _build_octopus_cell(call, alt_reads, is_tumor):
    common_fields = {"DP": DEPTH, "PS": call.pos, "PQ": 100}
    if call.status == "germline":
        return {"GT": "0|1", **common_fields}
    if not is_tumor:
        return {"GT": "0|0", **common_fields, "MAP_HF": "0.5,0.5"}
    somatic_fraction = alt_reads / DEPTH
    germline_fraction = (1 - somatic_fraction) / 2
    haplotype_fractions = f"{germline_fraction},{somatic_fraction},{germline_fraction}"
    return {"GT": "0|1|0", **common_fields, "MAP_HF": haplotype_fractions}


def _build_freebayes_cell(call, alt_reads, is_tumor):
    return {"GT": _call_genotype(alt_reads), "DP": DEPTH, "RO": DEPTH - alt_reads, "AO": alt_reads}


def _build_deepsomatic_cell(call, alt_reads, is_tumor):
    genotype = "0/0" if call.status == "germline" else "1/1"
    return {"GT": genotype, **_build_depth_fields(alt_reads), "VAF": alt_reads / DEPTH}


def _build_clairs_cell(call, alt_reads, is_tumor):
    fields = {"GT": "0/1", "DP": DEPTH, "AF": alt_reads / DEPTH, "AD": alt_reads, "NAF": 0}
    return fields | _build_base_counts(call, alt_reads, "{}U")


CALLERS = {
    "Mutect2": Caller(
        "{N} {T}",
        _build_mutect2_cell,
        germline_filter="germline",
        meta=("normal_sample={N}", "tumor_sample={T}"),
    ),
    "DRAGEN": Caller("{N} {T}", _build_mutect2_cell),
    "DRAGEN without a normal": Caller(
        "{T}",
        _build_mutect2_cell,
        lambda call: {"GermlineStatus": "Germline_DB"} if call.status == "germline" else {},
        germline_filter="PASS",
    ),
    "Strelka": Caller("NORMAL TUMOR", _build_strelka_cell, _build_somatic_flag),
    "CaVEMan and Pindel": Caller("NORMAL TUMOUR", _build_sanger_cell),
    "VarScan": Caller(
        "NORMAL TUMOR",
        _build_varscan_cell,
        lambda call: _build_somatic_flag(call) | {"SS": 1 if call.status == "germline" else 2},
        germline_filter="PASS",
        field_numbers="AD=1 RD=1",
    ),
    "MuSE": Caller("TUMOR NORMAL", _build_muse_cell, _build_somatic_flag),
    "SomaticSniper": Caller("NORMAL TUMOR", _build_somatic_sniper_cell, germline_filter="."),
    "SAGE": Caller(
        "{N} {T}", _build_sage_cell, germline_filter="maxGermlineVAF", field_numbers="AF=1"
    ),
    "VarDict": Caller(
        "{T} {T}-match",
        _build_vardict_cell,
        lambda call: {"STATUS": "Germline" if call.status == "germline" else "LikelySomatic"},
        germline_filter="PASS",
    ),
    "Octopus": Caller(
        "{N} {T}",
        _build_octopus_cell,
        _build_somatic_flag,
        germline_filter="PASS",
        declared_fields=(("INFO", "SOMATIC"), ("FORMAT", "MAP_HF")),
    ),
    "FreeBayes": Caller(
        "{T} {N}",
        _build_freebayes_cell,
        lambda call: {"AF": 0.25, "AN": 4, "DP": 2 * DEPTH},
        germline_filter=".",
        needs_normal=True,
    ),
    "DeepSomatic": Caller("{T}", _build_deepsomatic_cell, germline_filter="GERMLINE"),
    "ClairS": Caller(
        "SAMPLE",
        _build_clairs_cell,
        germline_filter="Germline",
        field_numbers="AD=1 AF=1 AU=1 CU=1 GU=1 TU=1",
    ),
    "LoFreq": Caller(
        "",
        build_info=lambda call: (
            {"DP": DEPTH, "AF": call.alt_reads / DEPTH} | _build_somatic_flag(call)
        ),
    ),
    "PCAWG": Caller(
        "",
        build_info=lambda call: {
            "Callers": "broad,muse,sanger",
            "VAF": call.alt_reads / DEPTH,
            "t_alt_count": call.alt_reads,
            "t_ref_count": DEPTH - call.alt_reads,
        },
    ),
}
# The Number of each field's header line, where it is not 1.
_DEFAULT_FIELD_NUMBERS = (
    "AD=R AF=A VAF=A AO=A AU=2 CU=2 GU=2 TU=2 TAR=2 TIR=2 ALD=2 RD=2 DP4=4 MAP_HF=. Callers=."
    " SOMATIC=0"
)
# The Type of each field's header line, where it is not Integer.
_FIELD_TYPES = (
    dict.fromkeys(("AF", "VAF", "NAF", "MAP_HF"), "Float")
    | dict.fromkeys(("GT", "STATUS", "GermlineStatus", "Callers"), "String")
    | {"SOMATIC": "Flag"}
)


def count_normal_reads(call):
    """Return the ALT reads in the normal. A third of the other calls have one read of noise."""
    return DEPTH // 2 if call.status == "germline" else int(call.alt_reads % 3 == 0)


def format_caller_vcf(caller, calls, tumor_name, normal_name, contig_length):
    """Return the VCF that `caller` writes for `calls`, with the header that bcftools requires."""
    used_fields = {("FORMAT", "GT"), ("FORMAT", "DP"), *caller.declared_fields}
    records = []
    for call in sorted(calls, key=lambda call: call.pos):
        filter_value = caller.get_filter(call)
        if filter_value is None:
            continue
        info = caller.build_info(call)
        used_fields |= {("INFO", key) for key in info}
        entries = (key if value is None else f"{key}={value}" for key, value in info.items())
        info_text = ";".join(entries) or "."
        record = ["1", str(call.pos), ".", call.ref, call.alt, ".", filter_value, info_text]
        cells = []
        for is_tumor in caller.tumor_mask:
            alt_reads = call.alt_reads if is_tumor else count_normal_reads(call)
            cells.append(caller.build_cell(call, alt_reads, is_tumor))
        if cells:
            used_fields |= {("FORMAT", key) for key in cells[0]}
            record.append(":".join(cells[0]))
            record += [":".join(map(str, cell.values())) for cell in cells]
        records.append("\t".join(record))

    number_entries = f"{_DEFAULT_FIELD_NUMBERS} {caller.field_numbers}".split()
    field_numbers = dict(entry.split("=") for entry in number_entries)
    meta = ["fileformat=VCFv4.2", f"contig=<ID=1,length={contig_length}>"]
    for label in sorted({"weak", caller.germline_filter} - {None, "."}):
        meta.append(f'FILTER=<ID={label},Description="">')
    for column, key in sorted(used_fields):
        number = field_numbers.get(key, 1)
        field_type = _FIELD_TYPES.get(key, "Integer")
        meta.append(f'{column}=<ID={key},Number={number},Type={field_type},Description="">')
    meta += [line.format(T=tumor_name, N=normal_name) for line in caller.meta]
    header = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO"]
    if caller.columns:
        header += ["FORMAT", *caller.columns.format(T=tumor_name, N=normal_name).split()]
    return "\n".join([*(f"##{line}" for line in meta), "\t".join(header), *records, ""])
