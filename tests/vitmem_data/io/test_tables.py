import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vitmem import VitmemError
from vitmem_data.io.csv_writer import write_csv
from vitmem_data.io.rows import read_scores
from vitmem_data.io.tables import read_table

CLEAN = [["a.jpg", 0.5], ["b c.jpg", 0.75]]


def scores(table, **options):
    return [[row.file, row.mem] for row in read_scores(table, **options)]


@pytest.mark.parametrize(
    "text",
    [
        "file,mem\na.jpg,0.5\nb c.jpg,0.75\n",
        "\ufefffile;mem\r\na.jpg;0,5\r\nb c.jpg;0,75\r\n;\r\n",
        "Image Name\tMemorability (0-1)\na.jpg\t.5\n\nb c.jpg\t7.5E-1",
        'Study 2, all observers\n\n"FILENAME", "Score"\n"a.jpg", "0,5"\n"b c.jpg", 75%\n',
        "sep=;\nid;mem;notes;file\n1;0.5;fine, really;a.jpg\n2;0.75;;b c.jpg\n",
        "a.jpg,0.5\nb c.jpg,0.75\n",
        'a.jpg 0.5\n"b c.jpg" 0.75\n',
        "a.jpg;0,5\nb c.jpg;0,75\n",
        "file,mem\na.jpg,0.5\nfile,mem\nb c.jpg,0.75\na.jpg,0.50\n",
    ],
)
def test_tables_as_people_save_them_read_the_same(tmp_path, text):
    (path := tmp_path / "scores.csv").write_bytes(text.encode())
    assert scores(path) == CLEAN


def test_spreadsheets_and_parquet_read_the_same(tmp_path):
    with pd.ExcelWriter(tmp_path / "scores.xlsx") as book:
        pd.DataFrame([["Notes"]]).to_excel(book, sheet_name="About")
        pd.DataFrame([["A title", None], ["Image", "Score"], *CLEAN]).to_excel(
            book, sheet_name="Data", header=False, index=False, startrow=1
        )
    pd.DataFrame(CLEAN, columns=["file", "mem"]).to_parquet(tmp_path / "scores.parquet")
    for name in ("scores.xlsx", "scores.parquet"):
        assert scores(tmp_path / name) == CLEAN


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"file,mem\n", "no rows"),
        (b"file,rating\na.jpg,1\n", "no column mem"),
        (b"file,mem\na.jpg,0.5\nb.jpg,high\n", "row 3: mem is 'high'"),
        (b"file,mem\na.jpg,0.5\nb.jpg,-Inf\n", "row 3: mem is '-Inf', which is no number"),
        (b"title\nfile,mem\na.jpg,75\n", "row 3: mem is 75, outside 0 to 1"),
        (b"file,mem\na.jpg,0.5\nb.jpg,0.1\na.jpg,0.6\n", "row 4: a.jpg has the score 0.6, but 0.5 in row 2"),
        (b"file,mem\na.jpg,0,5\n", "row 2 has more cells"),
        (b"file,mem,\na.jpg,0,5\n", "row 2 has more cells"),
        (b"file,mem,Mem\na.jpg,0.5,0.6\n", "two columns named mem"),
        (b"file,mem\n,0.5\n", "row 2 names no file"),
        (b'file,mem,note\na.jpg,0.5,"blurry\nb.jpg,0.6,fine\n', "row 2 opens a quote"),
        (b'file,mem,note\na.jpg,0.5,"blurry\nb.jpg,0.6,"fine"\n', "row 2 opens a quote"),
        (b"file,hit_rate,cr,score\na.jpg,0.5,0.4,0.6\n", "several columns .* hit_rate, score.*--column"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(tmp_path, content, message):
    (path := tmp_path / "scores.csv").write_bytes(content)
    with pytest.raises(VitmemError, match=f"scores.csv.*{message}"):
        read_scores(path)


def test_a_negative_number_held_as_text_is_written_as_a_number(tmp_path):
    write_csv(tmp_path / "own.csv", ["valence"], [["-0.13"], ["-2e-3"], ["-1+1"]])
    assert (tmp_path / "own.csv").read_text().split() == ["valence", "-0.13", "-2e-3", "'-1+1"]


@given(st.text('=+-@a,";é1 ', min_size=1).map(str.strip).filter(bool))
def test_written_text_is_no_formula_and_reads_back(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "guarded.csv"
    write_csv(path, ["file", "reviewer"], [(text, text)])
    for cell in pd.read_csv(path, dtype=str).iloc[0]:
        assert not cell.startswith(tuple("=+-@")) or float(cell.replace(",", ".")) < 0
    assert read_table(path, ["file", "reviewer"]).columns == {"file": [text], "reviewer": [text]}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("file,mem\r\nété.jpg,0.5\r\n", "cp1252"),
        ("file\tmem\r\nété.jpg\t0.5\r\n", "utf-16"),
        ('"file" "mem"\n"1" "été.jpg" 0.5\n', "utf-8"),
        ('"mem"\n"été.jpg" 0.5\n', "utf-8"),
        ('"","mem"\n"été.jpg",0.5\n', "utf-8"),
        ('"","file","mem"\n"1","été.jpg",0.5\n', "utf-8"),
        ('file,mem,w,h,note\nété.jpg,0.5,481,321,"two\nlines"\n', "utf-8"),
    ],
)
def test_tables_from_excel_and_r(tmp_path, text, encoding):
    (path := tmp_path / "scores.txt").write_bytes(text.encode(encoding))
    [row] = read_scores(path)
    assert (row.file, row.mem, row.details.hits) == ("été.jpg", 0.5, None)


def test_a_dataframe_or_parquet_file_may_have_its_names_in_the_index(tmp_path):
    frame = pd.DataFrame(CLEAN, columns=["file", "mem"])
    frame.set_index("file").to_parquet(tmp_path / "scores.parquet")
    for table in (
        frame,
        frame.set_index("file"),
        frame.set_index("file").rename_axis(None),
        tmp_path / "scores.parquet",
    ):
        assert scores(table) == CLEAN


def test_the_score_column_is_named_where_there_was_a_choice(capsys):
    frame = pd.DataFrame({"file": ["a.jpg"], "hit_rate": 0.5, "cr": 0.4})
    assert scores(frame) == [["a.jpg", 0.5]] and "column hit_rate, not cr" in capsys.readouterr().err
    assert scores(frame, column="CR") == [["a.jpg", 0.4]]
