import json
import shutil
import subprocess
import sys
from itertools import combinations
from random import Random

import pandas as pd
import pytest
from conftest import TINY, draw, scored, write_scores
from matplotlib.figure import Figure
from PIL import Image
from scipy.stats import spearmanr
from wordfreq import top_n_list

import vitmem
from vitmem import VitmemError
from vitmem.example import drawing
from vitmem_data.sources.library import Library
from vitmem_model import PHOTOS
from vitmem_model.paper import reproduction
from vitmem_model.paper.experiments import training_splits
from vitmem_model.paper.semantics import captions
from vitmem_model.paper.semantics.nouns import nouns_of


def test_table_1_on_a_partial_synthetic_lamem(tmp_path, ws, monkeypatch):
    folder = draw(tmp_path / "lamem/images", range(24))
    drawing(0).convert("L").save(folder / "24.jpg")
    (tmp_path / "lamem/splits").mkdir()
    for number in range(1, 6):
        for part, names in (("train", range(16)), ("val", range(16, 18)), ("test", range(18, 26))):
            (tmp_path / f"lamem/splits/{part}_{number}.txt").write_text(
                "".join(f"{name}.jpg 0.{name + 40}{number}\n" for name in names)
            )
    vitmem.ingest("lamem", tmp_path / "lamem", ws)
    said, options = [], {"workspace": ws, "preset": "quick", "backbone": TINY, "splits": 2}
    results = vitmem.reproduce("Table 1", tmp_path / "out", say=said.append, **options)
    assert said[:2] == ["23 of the 24 images are here.", "Missing: 1 of lamem."] and "roughly" in said[3]
    splits = results["parts"]["splits"]
    assert (splits["ours"]["images"], splits["without_leaks"]["images"], splits["paper"]["ViTMem"]["spearman"]) == (
        7,
        6,
        0.711,
    )
    assert pd.read_csv(tmp_path / "out/table1/split_02/test.csv", index_col="file").mem["18.jpg"] == 0.582
    for name in ("results.md", "results.json", "split_01/result.json"):
        assert "Not comparable" in (tmp_path / "out/table1" / name).read_text()
    monkeypatch.setattr(reproduction, "train", None)
    assert vitmem.reproduce(1, tmp_path / "out", **options) == results


def test_tables_2_and_3_use_the_published_splits(data):
    second, third = (
        training_splits(name, Library(None, data), data / "published_splits") for name in ("table2", "table3")
    )
    assert [(len(split.train), len(split.test)) for split in second] == [(63_741, 5000)] * 10
    assert (len(third), third[-1].name, len(third[-1].test)) == (11, "final", 7165)


def test_crops_are_not_passed_off_as_the_papers_images(data, ws, tmp_path):
    vitmem.ingest("figrim", data / "figrim", ws)
    said, options = [], {"published": data / "published_splits", "preset": "quick", "backbone": TINY, "splits": 1}
    vitmem.reproduce(3, tmp_path, workspace=ws, dry_run=True, say=said.append, **options)
    assert said[2].startswith(f"{said[0].split()[0]} are square crops")


def test_validation_on_images_and_objects(run, tmp_path):
    folder, model = draw(tmp_path / "pascal", range(201, 207)), vitmem.ViTMem(run)
    boxes = [(10 * number, 20, 150, 200) for number in range(6)]
    wholes, objects = (
        model([*sorted(folder.iterdir())]),
        model([Image.open(folder / "201.jpg").crop(box) for box in boxes]),
    )
    rows = [(201 + number, score, *[None] * 4) for number, score in enumerate(wholes)] + [
        (201, -score, *box) for score, box in zip(objects, boxes, strict=True)
    ]
    pd.DataFrame(rows, columns=["image", "score", "x1", "y1", "x2", "y2"]).to_csv(tmp_path / "scores.csv", index=False)
    parts = vitmem.reproduce("PASCAL-S", tmp_path / "out", images=folder, scores=tmp_path / "scores.csv", model=run)[
        "parts"
    ]
    assert [parts[name]["ours"]["spearman"]["mean"] for name in ("images", "objects")] == [1, -1]

    table = "".join(f"{number},{201 + number}.jpg,x,{score}\n" for number, score in enumerate(wholes))
    (folder / "THINGS_Memorability_Scores.csv").write_text(f"image_nr,image_name,file_path,cr\n{table}")
    results = vitmem.reproduce("things", tmp_path / "out", images=folder, model=run)
    assert results["parts"]["images"]["ours"]["spearman"]["mean"] == 1 and not results["comparable"]
    with pytest.raises(VitmemError, match="needs --scores"):
        vitmem.reproduce("pascal", tmp_path / "out", images=folder)


@pytest.mark.parametrize(
    ("caption", "nouns"),
    [
        ("a bear by two sinks", "bear sink"),
        ("Two boats sink near a boat", "boat"),
        ("An orange cat eats an orange.", "cat orange"),
        ("In this image we can see women, children and geese under the leaves.", "child goose leaf woman"),
        ("A man's knives on shelves", "knife man shelf"),
        ("", ""),
    ],
)
def test_nouns_in_context(caption, nouns):
    assert nouns_of(caption) == tuple(nouns.split())


def test_two_tables_are_compared_in_figures_without_overlaps(tmp_path, monkeypatch):
    rng = Random(0)
    words = [word for word in top_n_list("en", 1500) if nouns_of(f"the {word}") == (word,)][:200]
    for name in ("first", "second"):
        chosen = rng.choices(range(len(words)), [1 / (rank + 10) for rank in range(len(words))], k=3000)
        rows = [
            (f"{row}.jpg", 0.4 + word * 37 % 50 / 100 + rng.gauss(0, 0.03), f"the {words[word]}")
            for row, word in enumerate(chosen)
        ]
        pd.DataFrame(rows, columns=["file", "mem", "caption"]).to_csv(tmp_path / f"{name}.csv", index=False)
    labels, save = [], Figure.savefig

    def measured(figure, *words, **options):
        labels.append([text.get_window_extent() for text in figure.axes[0].texts])
        save(figure, *words, **options)

    monkeypatch.setattr(Figure, "savefig", measured)
    result = vitmem.semantics(tmp_path / "first.csv", tmp_path / "out", tmp_path / "second.csv")
    nouns, matched, first = (pd.read_csv(tmp_path / name) for name in ("out/nouns.csv", "out/matched.csv", "first.csv"))
    expected = first.mem[first.caption == f"the {nouns.noun[0]}"]
    assert list(nouns) == ["noun", "count", "mem"] and nouns.iloc[0, 1:].tolist() == pytest.approx(
        [len(expected), expected.mean()], abs=1e-6
    )
    assert matched.count_1.min() > nouns["count"].quantile(0.85)
    assert result.comparison["spearman"] == pytest.approx(spearmanr(matched.mem_1, matched.mem_2).statistic)
    assert json.loads((tmp_path / "out/comparison.json").read_text())["r2"] > 0.9
    assert len(labels[0]) > 60 and not any(a.overlaps(b) for boxes in labels for a, b in combinations(boxes, 2))


def test_a_real_model_captions_once(tmp_path, ws, monkeypatch):
    (folder := tmp_path / "photos").mkdir()
    for name in ("chelsea", "coffee"):
        shutil.copy(PHOTOS / f"{name}.jpg", folder)
    scored(folder, ws)
    nouns = vitmem.semantics(tmp_path / "photos.csv", tmp_path / "out", workspace=ws).nouns[0]
    assert {"cat", "cup"} <= set(nouns.noun)
    monkeypatch.setattr(captions.Captioner, "__init__", None)
    assert vitmem.semantics(tmp_path / "photos.csv", tmp_path / "out", workspace=ws).nouns[0].equals(nouns)


def test_a_table_of_paths_needs_no_folder_and_scales_are_not_mixed(tmp_path, monkeypatch):
    draw(tmp_path / "photos", range(2))
    monkeypatch.setattr(captions, "caption", lambda examples, *_: ["a cat"] * len(examples))
    table = write_scores(tmp_path / "scores.csv", {"photos/0.jpg": 0.4, tmp_path / "photos/1.jpg": 0.6, "0.jpg": 0.9})
    with pytest.raises(VitmemError, match=r"1 of the 3 rows .* --images .*: 0\.jpg"):
        vitmem.semantics(table, tmp_path / "out")
    assert vitmem.semantics(table, tmp_path / "out", skip_missing=True).nouns[0].values.tolist() == [["cat", 2, 0.5]]
    mixed = pd.DataFrame({"file": ["a.jpg", "b.jpg"], "mem": [0.5, 70], "set": ["ours", "theirs"], "caption": "a cat"})
    with pytest.raises(VitmemError, match="different scales"):
        vitmem.semantics(mixed, tmp_path / "out")


def test_without_the_extra_the_command_says_how_to_install_it(tmp_path):
    program = "import sys; sys.modules['wordfreq'] = sys.modules['HanTa'] = None; from vitmem.cli import main; main()"
    result = subprocess.run(
        [sys.executable, "-c", program, "semantics", "a.csv", "--out", tmp_path], capture_output=True, text=True
    )
    assert result.returncode == 2 and "pip install '.[semantics]'" in result.stderr
