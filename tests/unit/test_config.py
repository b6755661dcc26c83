"""Validation of config files: type coercion, presets, size limits and error messages."""

import pytest
import yaml
from support.text_files import write_input_file

from sigweave.config import Config
from sigweave.errors import InputError
from sigweave.io.config_file import MAX_CONFIG_BYTES, read_config, validate_config_size


def load_config(directory, text):
    """Write `text` to a YAML file, then read and validate it."""
    return Config.from_mapping(read_config(write_input_file(directory, text)), "config key")


def test_yaml_scalars_are_coerced_to_field_types(tmp_path):
    text = "output: 2024\nfilters: {min_allele_fraction: 5e-2}\nsigma: {threshold: 1e3}"

    config = load_config(tmp_path, text)

    assert config.output == "2024"
    assert config.filters.min_allele_fraction == 0.05
    assert config.sigma.threshold == 1000


def test_keys_override_preset_and_are_normalised(tmp_path):
    text = (
        "\ufeffpreset: Paper\r\nmutations: a.maf\r\nsigma:\r\n"
        "alphabets: sbs96\r\nextraction: {replicates: '9'}\r\n"
    )

    config = load_config(tmp_path, text)

    assert config.mutations == ["a.maf"]
    assert config.alphabets == ["SBS96"]
    assert config.extraction.replicates == 9
    # From the preset:
    assert config.doublets == "keep"
    assert config.extraction.loss == "kl"
    assert config.sigma.model == "published"
    # Validation is idempotent.
    assert Config.from_mapping(config.model_dump()).model_dump() == config.model_dump()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sigma: {treshold: 1}", "Did you mean `sigma.threshold`"),
        ("fasta: x", "Did you mean `reference.fasta`"),
        ("sigma: {starts: 0}", "`sigma.starts` is 0. Make it greater than or equal to 1"),
        ("seed: yes", "`seed` is True. Write a number"),
        ("extraction:\n  cut: 0,05", "'0,05'. Write a number with a decimal point"),
        ("seed: 1.5", "Write a whole number"),
        ("filters: {genotypes: maybe}", "Write true or false"),
        ("features: {regions: a.bed}", "Give names and values"),
        ("filters: {min_allele_fraction: 0.5, max_allele_fraction: 0.1}", "Swap them"),
        ("sigma: extended", "`sigma` is 'extended'. Give it nested keys"),
        ("alphabets: [SBS96, sbs96]", "one value twice"),
        ("doublets: both", "Choose from separate, keep"),
        ("batches: 2.5", "or per_sample"),
        ("extraction: {ranks: [4, 2]}", "Put the smaller first"),
        ("extraction: {ranks: 4}", "`extraction.ranks` is 4. .*first and the last N"),
        ("seed: 1\nseed: 2", "line 2: duplicate key `seed`"),
        ("sigma:\n\tstarts: 3", "line 2: invalid YAML"),
        ("- a.maf", "not a mapping"),
        ("output: a\nseed: 0x_", "line 2: '0x_' is not a valid YAML int"),
        ("seed: !!bool x", "line 1: 'x' is not a valid YAML bool"),
    ],
)
def test_invalid_config_raises_input_error(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load_config(tmp_path, text)


@pytest.mark.parametrize("text", ["2027-02-03", "2027-02-30", "2027-02-03 25:00:00"])
def test_date_is_kept_as_text(tmp_path, text):
    assert load_config(tmp_path, f"output: {text}").output == text


def test_aliases_and_merge_keys_are_resolved(tmp_path):
    text = "features:\n  regions: &files {a: a.bed, b: b.bed}\n  tracks: {<<: *files, b: b.bw}"

    assert load_config(tmp_path, text).features.tracks == {"a": "a.bed", "b": "b.bw"}


def test_thousands_of_files_are_within_limits(tmp_path):
    paths = [f"/data/cohort/sample_{index}/somatic.vcf.gz" for index in range(5000)]
    text = f"mutations: &files [{', '.join(paths)}]\nrearrangements: *files"

    config = read_config(write_input_file(tmp_path, text))
    validate_config_size(config)

    assert config["rearrangements"] == paths


def build_alias_chain(value_template, length):
    """Return YAML in which each value is `value_template`, with `*` aliasing the previous one."""
    lines = ["a0: &a0 {key: value}"]
    for index in range(length):
        value = value_template.replace("*", f"*a{index}")
        lines.append(f"a{index + 1}: &a{index + 1} {value}")
    return "\n".join(lines)


EXCESSIVE_CONFIGS = {
    "brackets": ("seed: 1\nmutations: " + "[" * 2000 + "]" * 2000, "line 2: .*32 levels deep"),
    "alias_depth": (build_alias_chain("[*]", 2000), "line 32: .*32 levels deep"),
    "list_cycle": ("seed: 1\nmutations: &a [*a]", r"line 2: the alias `\*a` is inside its own"),
    "merge_cycle": ("sigma: &a {<<: *a}", r"line 1: the alias `\*a` is inside its own"),
    "list_bomb": (build_alias_chain("[*, *, *, *]", 25), "line 9: .*100,000 keys and values"),
    "mapping_bomb": (build_alias_chain("{a: *, b: *, c: *}", 25), "100,000 keys and values"),
    "merge_bomb": (build_alias_chain("{<<: [*, *, *, *]}", 14), "100,000 keys and values"),
    "text_bomb": (f"a: &a {'x' * 20_000}\nb: [{'*a, ' * 1000}]", "line 2: .*10,000,000 characters"),
}


@pytest.mark.parametrize("name", EXCESSIVE_CONFIGS)
def test_excessive_config_raises_input_error(tmp_path, name):
    text, message = EXCESSIVE_CONFIGS[name]

    with pytest.raises(InputError, match=message):
        read_config(write_input_file(tmp_path, text))


def test_oversized_file_raises_input_error(tmp_path):
    with pytest.raises(InputError, match="exceeds 10,000,000 bytes"):
        read_config(write_input_file(tmp_path, "#" * (MAX_CONFIG_BYTES + 1)))


@pytest.mark.parametrize("name", ["list_cycle", "list_bomb", "mapping_bomb", "text_bomb"])
def test_excessive_parsed_config_raises_input_error(name):
    config = yaml.safe_load(EXCESSIVE_CONFIGS[name][0])

    with pytest.raises(InputError, match=r"^the config (is nested|exceeds)"):
        validate_config_size(config)
