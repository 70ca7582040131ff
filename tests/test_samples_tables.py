"""CSV and TSV files, as spreadsheets and pandas write them."""

import numpy as np
import pytest

from support.samples import Feeder, copier

MODEL, WANT = copier({"x": [1, 3]}), [[1.5, -2, 3], [4, 5000.25, 6]]


@pytest.fixture
def f(tmp_path):
    return Feeder(tmp_path)


def table(f, text, name="t.csv"):
    (f.data / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2,3\n4,5000.25,6",
        "\ufeff1.5, -2, 3,\r\n\r\n4, 5.00025e3, 6,\r\n,,,\r\n",
        "a\tb\tc\r1.5\t-2\t3\r4\t5000.25\t6\r",
        "Messwerte, 2024;;\n\na;b;c\n1,5;\u22122;3\n4;5.000,25;6\n",
        'a,b,c\n1.5,-2,3\n4,"5,000.25",6\n',
        '"1,5",-2,3\n4,"5000,25",6\n',
        ",0,1,2\n0,1.5,-2,3\n1,4,5000.25,6\n",
        "Id,a,b,c\n7,1.5,-2,3\n8,4,5000.25,6\n",
        "a,b,c,label\ncm,kg,s,-\n1.5,-2,3,0\n4,5000.25,6,1\n",
        "name,a,b,c\nx,1.5,-2,3\ny;\tz,4,5000.25,6\n",
        "name,a,b,c\nsum,1.5,-2,3\ny,4,5000.25,6\nTotal,5.5,4998.25,9\n",
        "0,1,2\n1.5,-2,3\n4,5000.25,6\n",
        'id,a,Label,b,c\n"one;\n1",1.5,0,-2,3\n"two;2",4,1,5000.25,6\n',
    ],
)
def test_the_same_numbers(f, text):
    np.testing.assert_array_equal(f.fed(MODEL, table(f, text)), WANT)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows of numbers"),
        ("1,2,3\nThe end\n", "row 2 starts with 'The end'"),
        ("1,,3\n4,5,6\n", "row 1, column 2: '' is not a number"),
        ("1,2,3\r\n\r\n4,n/a,6\r\n", "row 3, column 2: 'n/a' is not a number"),
        ("1,2,3\n4,5\n7,8,9\n", "row 2 has 2 values"),
        ("1.234;2;3\n", "--decimal"),
        ("1.5;2;3\n1,5;2;3\n", "row 1 has a decimal point, and row 2 a decimal comma"),
        ("1,2,3,0\n", "--label-name"),
        ("1,2\n", "2 columns of numbers, and input 'x' takes 3"),
        ("1,2,3\n".encode("utf-16"), "UTF-16"),
    ],
)
def test_what_is_unclear_is_refused(f, text, cause):
    message = f.refusal(MODEL, table(f, text))
    assert "t.csv" in message
    assert cause in message


def test_a_stated_decimal_mark(f):
    assert f.fed(MODEL, table(f, "1.234;2;3\n"), "--decimal", "comma")[0, 0] == 1234


def test_a_long_table_of_flat_images(f):
    values = np.random.default_rng(0).integers(0, 256, (3000, 4, 5, 1))
    np.savetxt(f.data / "t.TSV", values.reshape(3000, -1), "%d", "\t")
    np.testing.assert_array_equal(f.fed(copier({"x": [1, 4, 5, 1]}), ""), values)


def test_several_inputs_take_the_columns_of_their_names(f):
    got = f.fed(copier({"a": [1, 1], "b": [1, 2]}), table(f, "b,other,a,b\n5,6,7,8\n"))
    assert (got["a"].tolist(), got["b"].tolist()) == ([[7]], [[5, 8]])


def test_labels_in_a_column_or_a_file(f):
    assert f.top1(MODEL, table(f, "a,b,c,label\n9,0,0,0\n0,0,9,1\n")) == 0.5
    assert f.top1(MODEL, table(f, "2,0,0,9\n0,9,0,0\n"), "--label-name", 1) == 1
    labels = f.data / table(f, "digit\n2\n1\n", "truth.txt")
    assert f.top1(MODEL, table(f, "0,0,9\n9,0,0\n"), "--labels", labels) == 0.5


def test_labels_in_order_need_files_in_one_order(f):
    table(f, "0\n2\n", "labels.csv")
    np.save(f.data / "x02.npy", [9, 0, 0])
    np.save(f.data / "x10.npy", [0, 0, 9])
    assert f.top1(MODEL, "") == 1
    (f.data / "x02.npy").rename(f.data / "x2.npy")
    assert f.top1(MODEL, "") is None
    f.fed(MODEL, "")
    assert "x10.npy sorts before x2.npy" in f.warnings
