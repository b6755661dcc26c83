"""The input errors that are legitimate for a VCF of a `CallerCohort`.

They are derived from the generated calls alone, without the reader. An error is permitted only
if the file is ambiguous in the way that the message states.
"""

from collections import defaultdict

from support.callers import DEPTH

# A distinctive part of each message.
PLACEHOLDER_NAMES = "placeholders cannot serve as sample names"
MERGED_FILTER = "FILTER is merged from several tumours"
MERGED_STATUS = "the somatic status is merged from several tumours"
POOLED_READS = "its read count may belong to any ALT"
AMBIGUOUS_PAIRING = "belongs to which tumour"
AMBIGUOUS_ROLE = "also occur in another column"

MIN_GERMLINE_FRACTION = 0.3


class VcfModel:
    """The VCF that results from merging the files of `samples`, or the file of a single sample.

    `records` has a dict for each record, with the calls by sample. In each method, `sources` are
    the `SampleFile`s with which the file is read.
    """

    def __init__(self, caller, calls_by_sample, samples, merge_options=()):
        self.caller = caller
        self.samples = set(samples)
        self.merge_options = merge_options
        self.has_normals = len(caller.tumor_mask) == 2
        records = defaultdict(dict)
        for sample in samples:
            for call in calls_by_sample[sample]:
                if caller.get_filter(call) is not None:
                    records[self._get_record_key(call)][sample] = call
        self.records = list(records.values())
        self.accepted_records = list(filter(self._is_accepted, self.records))

    def find_permitted_errors(self, sources):
        """Return the messages with which the reader may reject the file."""
        conditions = {
            PLACEHOLDER_NAMES: self._has_only_placeholder_names(sources),
            MERGED_FILTER: self._has_ambiguous_filter(sources),
            MERGED_STATUS: self._has_ambiguous_status(sources),
            POOLED_READS: self._has_pooled_reads(sources),
            AMBIGUOUS_PAIRING: self._has_germline_call_of_unknown_patient(sources),
            AMBIGUOUS_ROLE: (
                self._has_tumor_resembling_normal(sources)
                or self._has_normal_resembling_tumor(sources)
            ),
        }
        return {message for message, is_permitted in conditions.items() if is_permitted}

    def _has_only_placeholder_names(self, sources):
        """Neither the sample sheet nor the columns name the samples."""
        return not _get_named_samples(sources) and "{T}" not in self.caller.columns

    def _has_ambiguous_filter(self, sources):
        """A selected tumour's record has a rejected FILTER, which may be another tumour's."""
        # Without any accepted call, a tumour and its unlabelled normal look like two tumours.
        has_unknown_normals = self._has_unlabelled_normals(sources) and not self.accepted_records
        return any(
            len(record) > 1 or has_unknown_normals
            for record, _ in self._iter_selected_calls(self.records, sources)
            if not self._is_accepted(record)
        )

    def _has_ambiguous_status(self, sources):
        """The file has germline calls, and no normal can replace the INFO of a shared record."""
        selected_calls = list(self._iter_selected_calls(self.accepted_records, sources))
        return any(_has_germline_call(record) for record, _ in selected_calls) and any(
            len(record) > 1 and not self._has_known_normal(sample, sources)
            for record, sample in selected_calls
        )

    def _has_pooled_reads(self, sources):
        """A record has several indels, and Strelka or Pindel gives one count and no genotype."""
        return any(
            len({(call.ref, call.alt) for call in record.values() if call.is_indel}) > 1
            and {"TIR", "PU"} & self._build_tumor_cell(record[sample]).keys()
            for record, sample in self._iter_selected_calls(self.accepted_records, sources)
        )

    def _has_germline_call_of_unknown_patient(self, sources):
        """Some normal has a selected tumour's allele, and that tumour's normal is unknown."""
        return self.has_normals and any(
            _has_germline_call(record) and not self._has_known_normal(sample, sources)
            for record, sample in self._iter_selected_calls(self.accepted_records, sources)
        )

    def _has_tumor_resembling_normal(self, sources):
        """An unlabelled tumour has only shared alleles, mostly at a germline's allele fraction."""
        if self.has_normals and "{T}" not in self.caller.columns:  # the columns are named TUMOR
            return False
        for sample in self.samples - _get_named_samples(sources):
            records = [record for record in self.accepted_records if sample in record]
            private_count = self._count_private_calls(sample)
            is_nested = private_count == 0
            if len(self.samples) == 2 and not self.has_normals:  # may be a tumour and its normal
                is_nested = private_count < len(records) / 2
            has_high_fraction = any(
                record[sample].alt_reads / DEPTH >= MIN_GERMLINE_FRACTION for record in records
            )
            if is_nested and has_high_fraction:
                return True
        return False

    def _has_normal_resembling_tumor(self, sources):
        """An unlabelled normal has germline calls, and not every tumour can be told from it.

        That requires each tumour to be named in the sample sheet, and to have a private call.
        """
        named_samples = _get_named_samples(sources)
        return (
            self._has_unlabelled_normals(sources)
            and any(map(_has_germline_call, self.accepted_records))
            and not all(
                sample in named_samples and self._count_private_calls(sample)
                for sample in self.samples
            )
        )

    def _has_unlabelled_normals(self, sources):
        """Neither the column names, the header nor the sample sheet identify the normals."""
        is_labelled = self.caller.meta or all(source.normal for source in sources)
        return "{N}" in self.caller.columns and not is_labelled

    def _has_known_normal(self, sample, sources):
        """The sample sheet names it, or no other patient has data in exactly the same records."""
        if not self.has_normals:
            return False
        return all(source.normal for source in sources) or not any(
            all((sample in record) == (peer in record) for record in self.records)
            for peer in self.samples - {sample}
        )

    def _count_private_calls(self, sample):
        """Count the accepted somatic calls of `sample` whose allele no other tumour has."""
        count = 0
        for record in self.accepted_records:
            if sample in record and record[sample].status == "somatic":
                alleles = [(call.ref, call.alt) for call in record.values()]
                count += alleles.count((record[sample].ref, record[sample].alt)) == 1
        return count

    def _iter_selected_calls(self, records, sources):
        """Yield (record, sample) for each call in `records` of a sample that `sources` select."""
        selected_samples = _get_named_samples(sources) or self.samples
        for record in records:
            for sample in record.keys() & selected_samples:
                yield record, sample

    def _get_record_key(self, call):
        """Return a key that is equal for calls that `bcftools merge` writes in one record."""
        if "all" in self.merge_options:
            return call.pos
        if "none" in self.merge_options:
            return call.pos, call.ref, call.alt
        return call.pos, call.is_indel

    def _is_accepted(self, record):
        return all(self.caller.get_filter(call) in ("PASS", ".") for call in record.values())

    def _build_tumor_cell(self, call):
        return self.caller.build_cell(call, call.alt_reads, is_tumor=True)


def _get_named_samples(sources):
    return {source.sample for source in sources if source.sample}


def _has_germline_call(record):
    return any(call.status == "germline" for call in record.values())
