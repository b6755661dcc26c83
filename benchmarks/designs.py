"""Tests against covariates: false findings, power, known answers, and CPU time."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from harness import print_row
from public_data import DATA_DIRECTORY, load_catalog, load_cosmic
from release import format_timings, prepare_interpreters
from scipy import stats

import sigweave as sw
from sigweave.stages.exposures import RefitResult
from sigweave.stages.processes import ProcessResult

COHORT_COUNT = 200
COHORT_SIZES = (32, 80, 200)  # samples, in turn
GROUP_SIZE = 20  # for planted effects
POWER_COHORT_COUNT = 100
POOL_SIZE = 250
# The method was chosen on breast and liver tumours, which these pools omit.
GENOME_TYPES = ("Panc-AdenoCA", "Prost-AdenoCA", "Ovary-AdenoCA", "Eso-AdenoCA")
EXOME_PROJECTS = ("HNSC", "COAD", "LUSC", "BLCA")
PRIOR_TISSUES = ("breast", "liver", "lung")
THINNING_FACTORS = (3, 100)
PLANTED_FRACTIONS = {
    "genome": {"SBS13": 0.03, "SBS3": 0.2, "SBS35": 0.1, "SBS18": 0.1},
    "exome": {"SBS13": 0.1, "SBS4": 0.3, "SBS35": 0.2, "SBS1": 0.1},
}


@dataclass
class Pool:
    """Real tumours, each refitted in several versions. A sample is named `<tumour> <version>`."""

    types: pd.Series  # by tumour
    catalog: pd.DataFrame
    fit: RefitResult
    calls: ProcessResult

    @classmethod
    def from_versions(cls, assay, create_versions):
        """`create_versions(catalog, signatures, rng)` returns the changed catalogs by version."""
        rng = np.random.default_rng(1)
        catalog, types = load_tumors(assay)
        types = types.sample(POOL_SIZE, random_state=1)
        known = load_cosmic("3.4")
        signatures = sw.rescale(known, catalog, assay=assay).loc[catalog.index]
        versions = create_versions(catalog[types.index], signatures, rng)
        pooled = pd.concat(
            [table.add_suffix(f" {name}") for name, table in versions.items()], axis=1
        )
        version_names = pd.Series(
            pooled.columns.str.rpartition(" ").get_level_values(2), pooled.columns
        )
        tissues = version_names[version_names.isin(PRIOR_TISSUES)]
        fit = sw.refit(pooled, known, assay=assay, tissue=tissues if len(tissues) else None)
        return cls(types, pooled, fit, sw.processes(pooled, fit))

    def draw_tumors(self, count, rng):
        return self.types.iloc[rng.choice(len(self.types), count, replace=False)]

    def run_tests(self, tumors, versions, adjust=None, **columns):
        """Return the tests of a cohort with each of `tumors` in its one of `versions`."""
        samples = pd.Index(tumors) + " " + np.asarray(versions, object)
        described = pd.DataFrame(
            {key: np.asarray(value) for key, value in columns.items()}, samples
        )
        calls = replace(
            self.calls, calls=self.calls.calls[self.calls.calls["sample"].isin(samples)]
        )
        return sw.covariates(self.catalog[samples], described, self.fit, calls, adjust=adjust).tests


def load_exomes():
    directory = DATA_DIRECTORY / "labelled"
    labels = pd.read_csv(directory / "tcga_exomes.labels.tsv.gz", sep="\t", index_col=0)
    return sw.read_catalog(directory / "tcga_exomes.SBS96.tsv.gz"), labels


def load_tumors(assay):
    """Return a catalog and each tumour's type. No two are of one patient."""
    if assay == "genome":
        catalog = load_catalog("pcawg2780.SBS96")
        types = catalog.columns.to_series().str.partition("::")[0]
        return catalog, types[types.isin(GENOME_TYPES)]
    catalog, labels = load_exomes()
    projects = labels.drop_duplicates("patient")["project"]
    projects = projects[projects.isin(EXOME_PROJECTS)]
    return catalog, projects


def thin_catalog(catalog, factor, rng):
    return pd.DataFrame(rng.binomial(catalog, 1 / factor), catalog.index, catalog.columns)


def create_thinned_versions(catalog, _signatures, rng):
    thinned = {
        f"thinned{factor}": thin_catalog(catalog, factor, rng) for factor in THINNING_FACTORS
    }
    return {"real": catalog, **thinned}


def create_null_versions(catalog, signatures, rng):
    """Return the tumours as they are, under each prior, thinned, and resampled as four biopsies."""
    return {
        **create_thinned_versions(catalog, signatures, rng),
        **dict.fromkeys(PRIOR_TISSUES, catalog),
        **{f"biopsy{index}": thin_catalog(catalog, 1.25, rng) for index in range(4)},
    }


def iter_null_tests(pool, count, rng):
    """Yield the description and the tests of one cohort of `count` samples in each null design."""
    types = pool.draw_tumors(count, rng)
    tumors, real = types.index, ["real"] * count
    tissues = rng.choice(PRIOR_TISSUES, count)
    yield "random tissues", pool.run_tests(tumors, tissues, tissue=tissues)

    type_codes = pd.factorize(types, sort=True)[0]
    is_exposed = rng.random(count) < np.linspace(0.1, 0.9, 4)[type_codes]
    for name, values in {
        "group": is_exposed,
        "number": type_codes + rng.normal(size=count),
    }.items():
        tests = pool.run_tests(tumors, real, cancer_type=types, covariate=values)
        yield f"a {name} confounded with tissue", tests[tests["covariate"] == "covariate"]

    is_thinned = np.arange(count) % 2 == 0
    for factor in THINNING_FACTORS:
        tests = pool.run_tests(
            tumors, np.where(is_thinned, f"thinned{factor}", "real"), arm=is_thinned
        )
        yield f"a {factor}-fold burden, without counts", tests[tests["measure"] != "count"]

    patients = tumors[: count // 4].repeat(4)
    biopsies = [f"biopsy{index % 4}" for index in range(count)]
    sexes = rng.permutation(np.resize(["F", "M"], count // 4)).repeat(4)
    yield (
        "four samples a patient",
        pool.run_tests(patients, biopsies, PATIENT_ID=patients, sex=sexes),
    )
    times = np.resize(["pre", "post"], count)
    patients = tumors[: count // 2].repeat(2)
    yield "pairs", pool.run_tests(patients, biopsies, patient=patients, timepoint=times)
    versions = np.resize(["biopsy0", "thinned3"], count)
    tests = pool.run_tests(patients, versions, patient=patients, timepoint=times)
    yield "pairs with a 3-fold burden, without counts", tests[tests["measure"] != "count"]

    survival = {
        "os_days": rng.exponential(1000, count).round(),
        "os_event": rng.random(count) < 0.5,
    }
    yield "random survival", pool.run_tests(tumors, real, **survival)


def measure_nulls(_directory):
    for assay in ("genome", "exome"):
        pool, rng = Pool.from_versions(assay, create_null_versions), np.random.default_rng(1)
        findings = pd.DataFrame(
            {
                name: (tests["q_value"] < 0.05).any()
                for name, tests in iter_null_tests(pool, count, rng)
            }
            for count in np.resize(COHORT_SIZES, COHORT_COUNT)
        )
        for name, rate in findings.mean().items():
            print_row(f"{assay}s, {name}: cohorts with a finding", f"{rate:.1%}", "at most 5%")


def measure_burden_term(_directory):
    """The alternative to downsampling: burden as a term, in random groups of unequal depth."""
    pool, rng = Pool.from_versions("genome", create_thinned_versions), np.random.default_rng(1)
    is_thinned = np.arange(80) % 2 == 0
    for factor in THINNING_FACTORS:
        versions = np.where(is_thinned, f"thinned{factor}", "real")
        cohorts = (pool.draw_tumors(80, rng).index for _ in range(POWER_COHORT_COUNT))
        tables = (pool.run_tests(ids, versions, "burden", arm=is_thinned) for ids in cohorts)
        rate = np.mean(
            [tests.query("measure != 'count'")["q_value"].min() < 0.05 for tests in tables]
        )
        print_row(f"A {factor}-fold burden as a term: cohorts with a finding", f"{rate:.0%}")


def plant_signature(catalog, signature, fraction, rng):
    """Return `catalog` with mutations of `signature` added, as `fraction` of each sample."""
    return catalog + rng.poisson(np.outer(signature, catalog.sum() * fraction / (1 - fraction)))


def is_found(tests, signature):
    rows = tests[(tests["signature"] == signature) & (tests["measure"] == "share")]
    return bool((rows["q_value"] < 0.05).any())


def is_found_by_rank_test(shares, is_planted, signature):
    """Run the Mann-Whitney test on each share that varies, with Benjamini-Hochberg correction."""
    shares = shares.loc[:, shares.nunique() > 1]
    p_values = stats.mannwhitneyu(shares[is_planted], shares[~is_planted]).pvalue
    return signature in shares.columns[stats.false_discovery_control(p_values) < 0.05]


def measure_power(_directory):
    for assay, fractions in PLANTED_FRACTIONS.items():

        def create_versions(catalog, signatures, rng, fractions=fractions):
            return {
                "real": catalog,
                "platinum": plant_signature(catalog, signatures["SBS35"], 0.2, rng),
                **{
                    name: plant_signature(catalog, signatures[name], fraction, rng)
                    for name, fraction in fractions.items()
                },
            }

        pool, rng = Pool.from_versions(assay, create_versions), np.random.default_rng(1)
        is_planted = np.arange(2 * GROUP_SIZE) < GROUP_SIZE
        for signature, fraction in fractions.items():
            versions = np.where(is_planted, signature, "real").astype(object)
            outcomes = []
            for _ in range(POWER_COHORT_COUNT):
                tumors = pool.draw_tumors(2 * GROUP_SIZE, rng).index
                shares = pool.fit.shares.loc[tumors + " " + versions]
                tests = pool.run_tests(tumors, versions, arm=is_planted)
                outcomes.append(
                    (
                        is_found(tests, signature),
                        is_found_by_rank_test(shares, is_planted, signature),
                    )
                )
            print_row(
                f"{fraction:.0%} of {signature} in half of {2 * GROUP_SIZE} {assay}s:"
                " found; by Mann-Whitney",
                "; ".join(f"{rate:.0%}" for rate in np.mean(outcomes, axis=0)),
                "at least as often",
            )
        versions = np.resize(["real", "platinum"], 20)
        cohorts = (pool.draw_tumors(10, rng).index.repeat(2) for _ in range(POWER_COHORT_COUNT))
        tables = (pool.run_tests(ids, versions, patient=ids, time=versions) for ids in cohorts)
        rate = np.mean([is_found(tests, "SBS35") for tests in tables])
        print_row(f"20% of SBS35 in 10 pairs of {assay}s: found", f"{rate:.0%}", "found")


def measure_known_answers(_directory):
    catalog, labels = load_exomes()
    fit = sw.refit(catalog, load_cosmic("3.4"), assay="exome")
    luad = labels.index[labels["project"] == "LUAD"]
    labels["smoker"] = (labels["smoking"] != "never").where(labels["smoking"].notna())
    age_tests = sw.covariates(catalog, labels[["project", "age"]], fit).tests
    smoking_tests = sw.covariates(catalog, labels[["smoker"]], fit, samples=luad).tests
    rows = pd.concat(
        [
            age_tests.query("covariate == 'age' and signature in ('SBS1', 'SBS5')"),
            smoking_tests.query("signature == 'SBS4'"),
        ]
    )
    for row in rows.itertuples():
        print_row(
            f"TCGA: the {row.measure} of {row.signature} ({row.patients:,} patients)",
            f"{row.direction}: {row.effect_size:.2f}, q = {row.q_value:.1g}",
        )


def compare_cpu_time(_directory):
    cpu_seconds = {
        version: interpreter.run_script("time_covariates.py", DATA_DIRECTORY)
        for version, interpreter in prepare_interpreters().items()
    }
    print_row(
        "6,254 exomes against ten covariates, CPU time: the checkout; the release",
        format_timings(cpu_seconds),
        "1.0",
    )


BENCHMARKS = {
    "designs-null": measure_nulls,
    "designs-term": measure_burden_term,
    "designs-power": measure_power,
    "designs-known": measure_known_answers,
    "designs-time": compare_cpu_time,
}
