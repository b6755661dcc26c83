"""Writers of one tumour's junctions as each caller writes them. Spaces stand for tabs."""

from typing import NamedTuple

CONNECTIONS = {"+-": "3to5", "-+": "5to3", "++": "3to3", "--": "5to5"}
CLASS_NAMES = {"DEL": "deletion", "DUP": "duplication", "INV": "inversion", "BND": "translocation"}


class Junction(NamedTuple):
    """A junction with its lower breakpoint first, and `strands` in the usual convention."""

    chrom1: int
    pos1: int
    chrom2: int
    pos2: int
    strands: str

    @property
    def svtype(self):
        if self.chrom1 != self.chrom2:
            return "BND"
        return {"+-": "DEL", "-+": "DUP"}.get(self.strands, "INV")

    def swap_breakpoints(self):
        return Junction(self.chrom2, self.pos2, self.chrom1, self.pos1, self.strands[::-1])

    def flip_strands(self):
        return self._replace(strands=self.strands.translate(str.maketrans("+-", "-+")))

    def shift_positions(self, offset):
        return self._replace(pos1=self.pos1 + offset, pos2=self.pos2 + offset)


def format_vcf(records, version="4.2", samples="", cells=""):
    """Return a VCF in which each of `records` ends with `cells`: FORMAT and the `samples`."""
    header = "#CHROM POS ID REF ALT QUAL FILTER INFO" + (f" FORMAT {samples}" if samples else "")
    lines = [f"{record} {cells}".strip() for record in records]
    return "\n".join([f"##fileformat=VCFv{version}", header, *lines, ""])


def format_breakend(junction, info="SVTYPE=BND", record_id="."):
    """Return the record of the first breakpoint of `junction`, in bracket notation."""
    bracket = "]" if junction.strands[1] == "+" else "["
    mate = f"{bracket}{junction.chrom2}:{junction.pos2}{bracket}"
    alt = f"N{mate}" if junction.strands[0] == "+" else f"{mate}N"
    return f"{junction.chrom1} {junction.pos1} {record_id} N {alt} . PASS {info}"


def format_mates(junction, mate_key="MATEID"):
    name = "_".join(map(str, junction))
    return [
        format_breakend(junction, f"{mate_key}={name}b", f"{name}a"),
        format_breakend(junction.swap_breakpoints(), f"{mate_key}={name}a", f"{name}b"),
    ]


def format_symbolic(junction, info="", symbol=None):
    symbol = symbol or junction.svtype
    info = f"SVTYPE={symbol};END={junction.pos2};{info}".rstrip(";")
    return f"{junction.chrom1} {junction.pos1} . N <{symbol}> . PASS {info}"


def format_reciprocal_inversions(junctions, format_inversion, mate_key="MATEID"):
    """Return one record per reciprocal inversion, deletion or duplication, and two per other."""
    records = []
    for junction in junctions:
        if junction.svtype in ("DEL", "DUP"):
            records.append(format_symbolic(junction))
        elif junction.svtype == "BND" or junction.flip_strands() not in junctions:
            records += format_mates(junction, mate_key)
        elif junction.strands == "++":
            records.append(format_inversion(junction))
    return records


def format_manta(junctions):
    records = []
    for junction in junctions:
        flag = {"++": "INV3", "--": "INV5"}.get(junction.strands, "")
        is_symbolic = junction.svtype != "BND"
        records += [format_symbolic(junction, flag)] if is_symbolic else format_mates(junction)
    return format_vcf(records, samples="N T", cells="PR 30,0 20,9")


def format_delly(junctions):
    records = [
        (format_breakend if junction.svtype == "BND" else format_symbolic)(
            junction, f"CHR2={junction.chrom2};CT={CONNECTIONS[junction.strands]}"
        )
        for junction in junctions
    ]
    return format_vcf(records, samples="T N", cells="GT:DV:RV 0/1:9:4 0/0:0:0")


def format_lumpy(junctions):
    records = format_reciprocal_inversions(
        junctions, lambda junction: format_symbolic(junction, "STRANDS=++:4,--:7")
    )
    return format_vcf(records, samples="T", cells="GT:SU ./.:11")


def format_severus(junctions):
    info = "STRANDS=++;DETAILED_TYPE=reciprocal_inversion"
    records = format_reciprocal_inversions(
        junctions, lambda junction: format_symbolic(junction, info), "MATE_ID"
    )
    return format_vcf(records, samples="T", cells="GT:DR:DV 0/1:20:9")


def format_vcf44(junctions):
    records = format_reciprocal_inversions(
        junctions, lambda j: f"{j.chrom1} {j.pos1} . N <INV> . PASS SVLEN={j.pos2 - j.pos1}"
    )
    records = [record.replace("SVTYPE=DEL", "SVCLAIM=DJ") for record in records]
    records = [record.replace("SVTYPE=DUP", "SVCLAIM=J") for record in records]
    return format_vcf(records, version="4.4", samples="T", cells="GT 0/1")


def format_tiddit(junctions):
    records = []
    for junction in junctions:
        if junction.svtype == "INV" and junction.strands == "--":
            records.append(format_symbolic(junction, symbol="DUP:INV"))
        elif junction.strands in ("++", "--"):
            mate = junction.swap_breakpoints().flip_strands()
            records += [format_breakend(junction), format_breakend(mate)]
        else:
            records += [format_breakend(junction), format_breakend(junction.swap_breakpoints())]
    return format_vcf(records, samples="T", cells="GT:DV:RV 0/1:9:4")


def format_sniffles(junctions):
    records = []
    for junction in junctions:
        if junction.svtype == "BND":
            sides = (junction, junction.swap_breakpoints().shift_positions(2))
            records += [format_breakend(side, f"SVTYPE=BND;CHR2={side.chrom2}") for side in sides]
        else:
            records.append(format_symbolic(junction))
    return format_vcf(records, samples="T", cells="GT:DR:DV 0/1:20:9")


def format_nanomonsv(junctions):
    records = [record for junction in junctions for record in format_mates(junction)]
    return format_vcf(records, samples="T CONTROL", cells="TR:VR 40:12 30:0")


def format_survivor(junctions):
    cell_pairs = ["./.:NA ./.:NaN", "./.:NA 0/1:NA", "./.:NaN 0/1:NA"]
    records = []
    for index, junction in enumerate(junctions):
        symbol = junction.svtype.replace("BND", "TRA")
        info = f"CHR2={junction.chrom2};STRANDS={junction.strands};SVMETHOD=SURVIVOR1.0.7"
        records.append(f"{format_symbolic(junction, info, symbol)} GT:PSV {cell_pairs[index % 3]}")
    return format_vcf(records, samples="T T_1")


def format_brass(junctions):
    lines = ["#chr1 start1 chr2 start2 strand1 strand2 sample svclass gene1 strand1 gene2 strand2"]
    for junction in junctions:
        strands = f"{junction.strands[0]} {junction.flip_strands().strands[1]}"
        coordinates = " ".join(map(str, junction[:4]))
        lines.append(f"{coordinates} {strands} T {CLASS_NAMES[junction.svtype]} _ _ TP53 -1")
    return "\n".join(lines)


def format_cbioportal(junctions):
    lines = ["Sample_Id Site1_Chromosome Site1_Position Site2_Chromosome Site2_Position Class"]
    for junction in junctions:
        lines.append(f"T {' '.join(map(str, junction[:4]))} {CLASS_NAMES[junction.svtype].upper()}")
    return "\n".join(lines)


# By caller. Each file names its tumour T.
FORMAT_FUNCTIONS = {
    "Manta": format_manta,
    "Delly": format_delly,
    "Lumpy": format_lumpy,
    "Severus": format_severus,
    "VCF 4.4": format_vcf44,
    "TIDDIT": format_tiddit,
    "Sniffles2": format_sniffles,
    "nanomonsv": format_nanomonsv,
    "SURVIVOR": format_survivor,
    "BRASS": format_brass,
    "cBioPortal": format_cbioportal,
}
