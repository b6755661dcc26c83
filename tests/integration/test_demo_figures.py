"""The files in the demo's `figures/` directory."""

import pandas as pd
from pypdf import PdfReader


def test_pdf_figure_has_extractable_text(demo_directory):
    (pdf_page,) = PdfReader(demo_directory / "results/figures/transitions.pdf").pages
    assert "Denovo_A" in pdf_page.extract_text()


def test_cooccurrence_omits_signatures_in_all_or_no_samples(demo_directory):
    pairs = pd.read_csv(demo_directory / "results/figures/cooccurrence.tsv", sep="\t")
    carrier_counts = pairs["both"] + pairs["only_a"]
    assert carrier_counts.between(1, 23).all()  # the demo has 24 samples
