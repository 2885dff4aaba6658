"""CSV in and out."""

import csv
from pathlib import Path

import numpy as np
import pytest
from cli_support import GAPS, TRUTH, assert_fills, refusal, report, run

VALUES, HIDDEN = TRUTH[:, 0], GAPS[:, 0]
NAMES = [f"c{j}" for j in range(12)]


def table(gap="NA", delimiter=",", point=".", end="\n", header=NAMES, before=None, after=None):
    """`before` and `after` are more columns, each with its heading."""
    rows = [header] if header else []
    for values, hidden in zip(VALUES, HIDDEN, strict=True):
        rows.append(
            [gap if h else f"{v:.5f}".replace(".", point) for v, h in zip(values, hidden, strict=True)]
        )
    rows = [
        [*([before[j]] if before else []), *row, *([after[j]] if after else [])] for j, row in enumerate(rows)
    ]
    return "".join(delimiter.join(row) + end for row in rows)


def fill(text, *options):
    Path("in.csv").write_bytes(text.encode())
    run("fill", "in.csv", "out.csv", *options)
    return Path("out.csv").read_bytes().decode()


def numbers(path):
    return np.loadtxt(path, delimiter=",", skiprows=1)


ROWS = [str(j + 1) for j in range(24)]
FORMS = {
    "empty": dict(gap=""),
    "nan": dict(gap="NaN"),
    "excel": dict(gap="#N/A", end="\r\n"),
    "old_mac": dict(end="\r"),
    "tabs": dict(delimiter="\t", gap=""),
    "blanks": dict(delimiter=" "),
    "blanks_with_empty_gaps": dict(delimiter=" ", gap=""),
    "decimal_commas": dict(delimiter=";", point=","),
    "no_header": dict(header=None),
    "numbered_header": dict(header=[str(j) for j in range(12)]),
    "years": dict(header=[str(2000 + j) for j in range(12)], before=["site", *("s" + row for row in ROWS)]),
    "r_row_names": dict(before=['""', *(f'"{row}"' for row in ROWS)]),
    "pandas_index": dict(before=["", *ROWS], gap=""),
    "index_last": dict(after=["", *ROWS]),
    "serial_dates": dict(before=["Date", *(str(45000 + j) for j in range(24))]),
    "text": dict(after=["note", *['"a, ""b""\nc"'] * 24]),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("dress", ["{}", "\ufeffStation data\n\n{}\n\n"])
def test_only_the_gaps_change_and_as_in_the_clean_table(form, dress):
    fill(table())
    clean = numbers("out.csv")
    expected = dress.format(table(**{**FORMS[form], "gap": "@"}))
    for value in clean[HIDDEN]:
        expected = expected.replace("@", f"{value:.15g}".replace(".", FORMS[form].get("point", ".")), 1)
    assert fill(dress.format(table(**FORMS[form]))) == expected


def test_fill_and_errors():
    fill(table(), "--errors", "errors.csv")
    assert_fills(numbers("out.csv"), VALUES, HIDDEN)
    np.testing.assert_array_equal(numbers("errors.csv") > 0, HIDDEN)


@pytest.mark.parametrize("end", ["\n", " \r\n"])
def test_columns_aligned_with_blanks(end):
    values = np.where(HIDDEN, np.nan, VALUES - 20)
    np.savetxt("clean.csv", values, "%.5f", ",")
    np.savetxt("in.txt", values, "%10.5f", newline=end)
    run("fill", "clean.csv", "out.csv")
    run("fill", "in.txt", "out.txt")
    np.testing.assert_array_equal(np.loadtxt("out.txt"), np.loadtxt("out.csv", delimiter=","))


@pytest.mark.parametrize("text", [table(delimiter=",\t"), "# " + table(delimiter=" ")], ids=["tabs", "numpy"])
def test_headings_name_their_own_columns(text):
    Path("in.csv").write_text(text)
    assert report("info", "in.csv", "--var", "c1")["mean"] == pytest.approx(VALUES[~HIDDEN[:, 1], 1].mean())


@pytest.mark.parametrize(
    ("last", "rows"),
    [("2020-01-01 13:00,,", 4), ("Exported: 14:05,,", 3), ("Total,8,9", 3), ("Average,3,3", 3)],
)
def test_the_last_row_is_data_or_a_footer(last, rows):
    lines = ["time,a,b", "2020-01-01 10:00,2,5", "2020-01-01 11:00,1,3", "2020-01-01 12:00,5,1", last]
    Path("in.csv").write_text("\n".join(lines))
    assert report("info", "in.csv")["snapshots"] == rows


def test_mask():
    clean = fill(table())
    np.savetxt("mask.csv", ~HIDDEN, "%d", ",")
    assert fill(table(gap="-999"), "--mask", "mask.csv") == clean


def test_var_chooses_columns():
    lines = fill(table(), "--var", "c0", "--var", "c1", "--var", "c2").splitlines()[1:]
    left = np.array([[cell == "NA" for cell in line.split(",")] for line in lines])
    np.testing.assert_array_equal(left, HIDDEN & (np.arange(12) > 2))


@pytest.mark.parametrize("first", ["NA,3,7", ",3,7", "9,3,7"])
def test_a_first_row_of_whole_numbers_is_data(first):
    Path("in.csv").write_text(f"{first}\n4,2,8\n5,9,1\n6,4,4\n")
    found = report("info", "in.csv")
    assert (found["snapshots"], found["pixels"]) == (4, 3)


@pytest.mark.parametrize("cell", ["#DIV/0!", "inf", "1e999", '"1,234.5"', "12%", '"2,5"', "0x10"])
def test_a_doubtful_cell_is_named(cell):
    Path("in.csv").write_text(f"a,b\n1.5,2.5\n3.5,{cell}\n4.5,5.5\n")
    assert "line 3, column 2 (b)" in refusal("fill", "in.csv", "out.csv")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a,b,c\n1,5,2\n3,4\n5,6,1\n", "line 3, column 3"),
        (b'a,b\n1,2\n3,"4\n5,6\n', "line 3: a quotation mark"),
        (b'a,b,c\n1,2,x\n3,4,"big" storm\n5,6,y\n7,8,"z"\n', "line 3: a quotation mark"),
        ("a,b\n1,2\n".encode("utf-16"), "UTF-16"),
        (b"a,b\n", "no rows of numbers"),
        (b"", "no rows of numbers"),
    ],
)
def test_broken_tables(content, cause):
    Path("in.csv").write_bytes(content)
    assert cause in refusal("fill", "in.csv", "out.csv")


def test_a_column_that_is_passed_over_is_named():
    Path("in.csv").write_text("a,b,c\n1.5,?,2\n2.5,?,4\n3.5,7,NA\n")
    assert "column 2 (b) is mostly text" in run("fill", "in.csv", "out.csv").stderr


def test_names_stay_text_in_exported_modes():
    Path("in.csv").write_text(table(header=["=1+1", *NAMES[1:]]))
    run("basis", "in.csv", "modes.csv")
    assert 'mode,"\'=1+1",' in Path("modes.csv").read_text()


@pytest.mark.parametrize("name", ["airquality", "orange", "ozone"])
def test_tables_from_r(shared, name):
    path = shared / "tables" / f"{name}.csv"
    run("fill", path, "out.csv")
    given, result = (np.array(list(csv.reader(p.read_text().splitlines()))) for p in (path, Path("out.csv")))
    gaps = (given == "NA") & ~np.isin(given[0], ["vent", "pluie"])
    np.testing.assert_array_equal(result[~gaps], given[~gaps])
    assert gaps.any() and np.isfinite(result[gaps].astype(float)).all()
