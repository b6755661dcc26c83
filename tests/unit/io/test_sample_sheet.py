"""Parsing sample sheets as spreadsheets, R and pandas write them."""

import pytest
from support.text_files import write_input_file

from sigweave.errors import InputError
from sigweave.io.sample_sheet import SampleFile
from sigweave.io.sheet_reader import parse_sample_sheet

LAYOUTS = {
    "TSV": "sample\tpath\tage\n007\ta.vcf\t50\n007\tb, c.vcf\t\n",
    "Excel with a title": (
        '\ufeffCohort 1,,\r\n\r\nSample ID, Path ,age\r\n007,"b, c.vcf",50\r\n'
        ",,\r\n#008,x,1\r\n007, a.vcf ,50"
    ),
    "R row names": '"sample" "path" "age"\n"1" "007" "a.vcf" 50\n"2" "007" "b, c.vcf" NA\n',
    "pandas index": ',sample,path,age\n0,007,a.vcf,[Not Available]\n1,007,"b, c.vcf",50\n',
    "#N/A in first column": "age\tsample\tpath\n#N/A\t007\ta.vcf\n50\t007\tb, c.vcf\n",
    "title named Samples": 'Samples,,\nsample,path,age\n007,a.vcf,50,\n007,"b, c.vcf",,\n',
    "semicolons and a short row": "PATH;SAMPLE;age;\na.vcf;007;50;\nb, c.vcf;007\n",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_parse_sample_sheet_accepts_layout(tmp_path, layout):
    actual = parse_sample_sheet(write_input_file(tmp_path, LAYOUTS[layout]))

    assert actual.sources == (SampleFile("a.vcf", "007"), SampleFile("b, c.vcf", "007"))
    assert actual.covariates == {"age": {"007": "50"}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,path\nx,a\n", "no header with a column `sample`"),
        ("sample,path\n@x,a\n", "line 2.*formula"),
        ("sample,path\nx,\n", "line 2: x has no path"),
        ("sample,path\nx,a,b\n", "line 2: 3 cells"),
        ("sample,age\nx,1\nx,2\n", "line 3: x has age '2', but '1' in an earlier row"),
        ("sample,age\n1,50,\n2,60,\n", "Name every column"),
        ('sample,site\nx,lung\ny,"\nz,"\n', "line 3: a quote"),
        ('sample,site,age\nx,"lung,5\n', "line 2: a quote"),
        ("sample,age,Age\nx,1,2\n", "two columns"),
    ],
)
def test_parse_sample_sheet_rejects_invalid_sheet(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        parse_sample_sheet(write_input_file(tmp_path, text))


def test_missing_values_and_commented_rows_are_dropped(tmp_path):
    text = 'sample,patient,ER,note\na,P,+,"two\nlines"\nb,NA,-,\'--\nc,None,?,-\n#d,P,+,\n'

    sheet = parse_sample_sheet(write_input_file(tmp_path, text))

    assert sheet.patients == {"a": "P"}
    assert "start with # were ignored as comments: line 6." in sheet.warnings[0]
    assert sheet.covariates == {"ER": {"a": "+", "b": "-"}, "note": {"a": "two\nlines"}}


def test_paths_optional_accepts_row_with_only_covariates(tmp_path):
    path = write_input_file(tmp_path, "sample,path,age\nx,,5\ny,a,6\n")

    sheet = parse_sample_sheet(path, paths_optional=True)

    assert sheet.sources == (SampleFile("a", "y"),)
    assert sheet.covariates == {"age": {"x": "5", "y": "6"}}
