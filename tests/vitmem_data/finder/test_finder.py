import json
import os
import shutil
import string
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import pytest
import skimage.data
from conftest import command, draw
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

import vitmem
from vitmem.example import drawing
from vitmem_data.compute.cache import open_cache
from vitmem_data.compute.groups import Groups
from vitmem_data.finder import embeddings, retrieval
from vitmem_data.finder.differences import differences
from vitmem_data.finder.views import VIEWS
from vitmem_data.workspace import Workspace

CAT = Image.fromarray(skimage.data.chelsea())


def found(ws):
    pairs = pd.read_csv(ws / "pairs.csv")
    return {tuple(sorted(Path(path).stem for path in row[1:3])): row for row in pairs.itertuples()}


def search(tmp_path, ws, images):
    (folder := tmp_path / "images").mkdir(exist_ok=True)
    for name, image in images.items():
        image.save(folder / (name if "." in name else f"{name}.jpg"))
    vitmem.dedup(ws, [folder])
    return found(ws)


def test_the_example_has_exactly_its_planted_pairs(example):
    pairs = found(example / "ws")
    assert {pair: row.status for pair, row in pairs.items()} == {
        ("astronaut", "astronaut_grey"): "duplicate",
        ("chelsea", "chelsea_mirrored_crop"): "duplicate",
        ("rocket", "rocket_framed"): "duplicate",
        ("drawing_001", "drawing_001_turned"): "duplicate",
        ("drawing_002", "drawing_002_crop"): "duplicate",
        ("coffee", "coffee_recoloured"): "review",
        ("motorcycle_left", "motorcycle_right"): "review",  # two shots of one scene
    }
    crop = pairs["chelsea", "chelsea_mirrored_crop"]
    assert crop.relation == "B is a mirrored crop of A"
    assert np.allclose(json.loads(crop.transform), [-310 / 451, 0, 400 / 451, 0, 240 / 300, 30 / 300], atol=0.01)
    assert crop.overlap == pytest.approx(310 * 240 / (451 * 300), abs=0.01)
    assert pd.read_csv(example / "ws/pairs.csv").score.is_monotonic_decreasing


def test_a_small_grey_crop_is_found_among_few_images(tmp_path, ws):
    pairs = search(tmp_path, ws, {"cat": CAT, "part": CAT.crop((230, 20, 430, 155)).convert("L"), "other": drawing(0)})
    assert [(pair, row.relation) for pair, row in pairs.items()] == [(("cat", "part"), "B is a grey crop of A")]


def test_a_scene_in_which_something_moved_is_not_accepted(tmp_path, ws):
    shots = {name: CAT.copy() for name in ("before", "after")}
    for shot, left in zip(shots.values(), (60, 300), strict=True):
        shot.paste(Image.fromarray(skimage.data.astronaut()).resize((40, 70)), (left, 180))
    assert [row.status for row in search(tmp_path, ws, shots).values()] == ["review"]


@pytest.mark.parametrize(("width", "height"), [(9, 9), (14, 14), (26, 10)])
def test_the_two_photos_of_a_change_detection_task_both_stay(tmp_path, ws, width, height):
    changed = CAT.copy()
    changed.paste(Image.fromarray(skimage.data.rocket()).resize((width, height)), (370, 230))
    [row] = search(tmp_path, ws, {"before": CAT, "after": changed}).values()
    assert row.status == "review" and "details differ" in row.relation
    [(left, top, across, down)] = differences(row.image_a, row.image_b, json.loads(row.transform))
    assert left < 374 / CAT.width < left + across < 1 and top < 234 / CAT.height < top + down < 1


def test_drawings_on_transparent_backgrounds_differ(tmp_path, ws):
    images = {}
    for seed in range(12):
        rng, image = Random(seed), Image.new("RGBA", (200, 200))
        ImageDraw.Draw(image).line([rng.uniform(10, 190) for _ in range(16)], "black", 5)
        images[f"{seed}.png"] = image
    assert list(search(tmp_path, ws, images | {"copy.png": images["3.png"].resize((150, 150))})) == [("3", "copy")]


def page(seed, size, heading=""):
    rng, image = Random(seed), Image.new("L", (620, 877), 255)
    lines = [
        " ".join("".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 9))) for _ in range(150 // size))
        for _ in range(560 // size)
    ]
    ImageDraw.Draw(image).multiline_text((50, 110), "\n".join(lines), 0, ImageFont.load_default(size))
    ImageDraw.Draw(image).text((50, 30), heading, 0, ImageFont.load_default(48))
    return image


def test_blank_flat_and_text_pages_dont_match(tmp_path, ws):
    flat = {f"flat{shade}": Image.new("L", (300, 200 + shade), shade) for shade in (0, 1, 128, 254, 255)}
    fades = {
        "fade": Image.linear_gradient("L"),
        "fade2": Image.linear_gradient("L").point(lambda level: 60 + level // 2),
    }
    texts = {f"page{seed}": page(seed, (9, 13, 22)[seed % 3], "Annual report 2011" * (seed % 2)) for seed in range(24)}
    assert list(search(tmp_path, ws, flat | fades | texts | {"scan": texts["page4"].resize((500, 707))})) == [
        ("page4", "scan")
    ]


def test_word_stimuli_are_not_accepted_as_copies(tmp_path, ws):
    cards = {}
    for word in ("house", "horse", "mouse", "moose", "louse"):
        ImageDraw.Draw(card := Image.new("L", (400, 300), 255)).text(
            (200, 150), word, 0, ImageFont.load_default(50), anchor="mm"
        )
        cards[word] = card
    assert "duplicate" not in {row.status for row in search(tmp_path, ws, cards).values()}


def test_exif_turns_and_capital_suffixes(tmp_path, ws):
    exif = Image.Exif()
    exif[0x0112] = 7
    (tmp_path / "images").mkdir()
    CAT.transpose(Image.Transpose.TRANSVERSE).save(tmp_path / "images/phone.JPG", exif=exif)
    assert search(tmp_path, ws, {"cat": CAT})["cat", "phone"].relation == "B is a copy of A"


def test_one_file_by_two_paths_is_no_pair(tmp_path, ws):
    folder = draw(tmp_path / "images/inner", [1, 2]).parent
    (folder / "a_link.jpg").symlink_to(folder / "inner/1.jpg")
    (folder / "loop").symlink_to(folder)
    os.link(folder / "inner/2.jpg", folder / "same.jpg")
    assert vitmem.dedup(ws, [folder, folder / "inner"]).images == 2
    assert found(ws) == {}
    assert [Path(file).name for file in pd.read_csv(ws / "skipped.csv").file] == ["a_link.jpg", "same.jpg"]
    assert len(vitmem.build(ws).manifest) == 2


def test_bad_and_vanished_files_shift_nothing(tmp_path, ws, monkeypatch):
    folder = draw(tmp_path / "images", range(10, 30))
    drawing(29).resize((200, 150)).save(folder / "9.jpg")
    (folder / "12.jpg").write_bytes((folder / "12.jpg").read_bytes()[:2000])
    (folder / "13.jpg").write_bytes(b"")
    (folder / "14.psd").write_bytes(b"8BPS")
    (folder / "15.png").symlink_to("nowhere")
    describer = embeddings.describer
    monkeypatch.setattr(embeddings, "describer", lambda *words: (folder / "16.jpg").unlink() or describer(*words))
    vitmem.dedup(ws, [folder])
    assert list(found(ws)) == [("29", "9")]
    reasons = {Path(file).name: reason.partition(":")[0] for file, reason in pd.read_csv(ws / "skipped.csv").to_numpy()}
    assert reasons == {
        "12.jpg": "damaged",
        "13.jpg": "not an image in a known format",
        "14.psd": "its suffix is not that of an image format that we read",
        "15.png": "No such file or directory",
        "16.jpg": "No such file or directory",
    }


def test_a_passing_read_error_is_tried_again(tmp_path, ws, monkeypatch):
    folder, describer = draw(tmp_path / "images", [1, 2]), embeddings.describer
    shutil.copy(folder / "1.jpg", folder / "copy.jpg")
    with monkeypatch.context() as patch:
        patch.setattr(embeddings, "describer", lambda *words: (folder / "1.jpg").unlink() or describer(*words))
        vitmem.dedup(ws, [folder])
    assert vitmem.build(ws).manifest.file.tolist() == ["2.jpg", "copy.jpg"]


@pytest.mark.parametrize("count", [1, 5])
def test_no_duplicates_is_no_failure(tmp_path, ws, count):
    assert command("dedup", draw(tmp_path / "images", range(count)), "-w", ws).returncode == 0
    assert (ws / "pairs.csv").read_text().startswith("image_a,image_b,score,status")
    assert found(ws) == {}


def test_a_group_larger_than_the_neighbour_count_is_whole(tmp_path, ws):
    kinds = [CAT, ImageOps.mirror(CAT), CAT.crop((0, 0, 300, 220))]
    copies = {
        f"cat{kind}_{step}": image.resize((image.width - step, image.height - step))
        for kind, image in enumerate(kinds)
        for step in range(14)
    }
    draw(tmp_path / "images", range(10))
    pairs = search(tmp_path, ws, copies)
    assert list(Groups(pair for pair, row in pairs.items() if row.status == "duplicate").members().values()) == [
        sorted(copies)
    ]


def test_a_thousand_copies_of_one(tmp_path, ws):
    folder = draw(tmp_path / "images", range(5))
    for number in range(1000):
        shutil.copy(folder / "0.jpg", folder / f"copy{number}.jpg")
    drawing(3).convert("L").save(folder / "grey.jpg")
    assert vitmem.dedup(ws, [folder]).pairs["duplicate"] < 1100
    assert vitmem.build(ws).manifest.file.tolist() == [f"{number}.jpg" for number in range(5)]


def test_results_depend_on_neither_order_threads_nor_history(example, tmp_path, ws, monkeypatch):
    monkeypatch.setattr("vitmem_data.compute.parallel.cores", lambda: 5)
    folder = draw(tmp_path / "images", range(500, 520))
    paths = sorted((example / "images").iterdir())
    for part in (paths[1::2], paths[::2]):
        for path in part:
            shutil.copy(path, folder)
        vitmem.dedup(ws, [folder])
    for seed in range(500, 520):
        (folder / f"{seed}.jpg").unlink()
    vitmem.dedup(ws)
    assert {pair: row[3:10] for pair, row in found(ws).items()} == {
        pair: row[3:10] for pair, row in found(example / "ws").items()
    }


def test_the_approximate_index_finds_the_same_pairs(example, ws, monkeypatch):
    monkeypatch.setattr(retrieval, "EXACT_UP_TO", 10)
    monkeypatch.setattr(retrieval, "BLOCK", 50)
    vitmem.dedup(ws, [example / "images"])
    assert found(ws).keys() == found(example / "ws").keys()


def clustered(count):
    """Synthetic vectors. Each odd image's whole is like some view of the image before it."""
    rng = np.random.default_rng(0)
    vectors = rng.normal(0, 35, (count, len(VIEWS), 128))
    vectors[1::2, 0] = 0.7 * vectors[np.arange(0, count, 2), np.arange(count // 2) % 18] + 0.7 * vectors[1::2, 0]
    return [*map(str, range(count))], vectors.clip(-127, 127).astype(np.int8)


@pytest.mark.parametrize("exact_up_to", [100, 10**6])
def test_a_search_finds_its_neighbours_and_resumes(tmp_path, monkeypatch, exact_up_to):
    monkeypatch.setattr(retrieval, "EXACT_UP_TO", exact_up_to)
    monkeypatch.setattr(retrieval, "BLOCK", 250)
    with open_cache(tmp_path / "a") as first, open_cache(tmp_path / "b") as second:
        whole = retrieval.Retriever(first, *clustered(3000)).nearest(8)
        assert (whole.images[1::2, 0] == np.arange(0, 3000, 2)).mean() > 0.99
        assert (whole.views[1::2, 0] == np.arange(1500) % 18).mean() > 0.99
        assert all(len({*row, own}) == 9 for own, row in enumerate(whole.images.tolist()))

        retriever, put, saved = retrieval.Retriever(second, *clustered(3000)), second.put, []

        def put_but_fail_once(entries):
            saved.append(put(entries))
            assert len(saved) != 5

        monkeypatch.setattr(second, "put", put_but_fail_once)
        with pytest.raises(AssertionError):
            retriever.nearest(8)
        assert all(map(np.array_equal, retriever.nearest(8), whole))
        assert len(saved) == 12 + 1 and second.db.execute("SELECT count(*) FROM entries").fetchone() == (1,)


def test_too_many_images_are_refused_before_any_is_decoded(tmp_path, ws, monkeypatch):
    monkeypatch.setattr("vitmem_data.corpus.deduplication.MOST_IMAGES", 4)
    with pytest.raises(vitmem.VitmemError, match="has 3 images, and the limit with 16 neighbours is 2"):
        vitmem.dedup(ws, draw(tmp_path / "images", range(3)), neighbours=16)
    assert not any(image.width for image in Workspace(ws).sources.entries())
    assert vitmem.dedup(ws).images == 3


def test_a_shared_sun_name_is_evidence(tmp_path, ws):
    for seed in (0, 1):
        (tmp_path / f"set{seed}").mkdir()
        drawing(seed).save(tmp_path / f"set{seed}/sun_aaabhshfqutsklcz.jpg")
    assert vitmem.dedup(ws, [tmp_path / "set0", tmp_path / "set1"]).to_review == 1


def test_a_changed_file_is_described_again(tmp_path, ws):
    assert search(tmp_path, ws, {"a": CAT, "b": CAT.convert("L")})
    assert not search(tmp_path, ws, {"b": drawing(0)})


def test_the_model_labelled_pairs(data, tmp_path, ws):
    labelled = pd.read_csv(data / "labelled_pairs/pairs.csv")
    (folder := tmp_path / "images").mkdir()
    for path in {*labelled.image_a, *labelled.image_b}:
        shutil.copy(data / path, folder / path.replace("/", "-"))  # which hides the SUN names
    vitmem.dedup(ws, [folder])
    pairs = found(ws)
    for a, b, label in labelled.to_numpy():
        row = pairs.get(tuple(sorted(path[:-4].replace("/", "-") for path in (a, b))))
        assert row if label == "duplicate" else not row or row.status == "review", (a, b)


def in_a_page(photo):
    shot = page(0, 22, "News").convert("RGB")
    ImageDraw.Draw(shot).rectangle((0, 380, 620, 740), "white")
    shot.paste(photo.resize((420, 280)), (100, 420))
    return shot


def on_a_backdrop(photo):
    backdrop = photo.crop((50, 50, 200, 150)).resize((600, 400)).filter(ImageFilter.GaussianBlur(24))
    backdrop.paste(photo.resize((330, 220)), (200, 60))
    return backdrop


@pytest.mark.parametrize(
    ("edit", "relation"),
    [
        (in_a_page, "inside"),
        (on_a_backdrop, "inside"),
        (lambda photo: photo.rotate(33, Image.Resampling.BILINEAR).crop((135, 85, 315, 215)), "tilted crop"),
        (lambda photo: photo.crop((190, 0, 340, 300)), "crop"),
        (
            lambda photo: photo.transform(
                photo.size, Image.Transform.PERSPECTIVE, (1.1, 0.05, -20, 0.06, 1.1, -15, 4e-4, 1e-4)
            ),
            "of A",
        ),
    ],
)
def test_copies_as_the_web_makes_them(tmp_path, ws, edit, relation):
    draw(tmp_path / "images", range(10))
    [(pair, row)] = search(tmp_path, ws, {"cat": CAT, "copy": edit(CAT)}).items()
    assert pair == ("cat", "copy") and row.score > 0.75 and relation in row.relation


def test_screenshots_that_share_only_their_frame_are_no_pair(tmp_path, ws):
    assert not search(tmp_path, ws, {"cat": in_a_page(CAT), "drawing": in_a_page(drawing(0))})


@pytest.mark.parametrize("suffix", ["gif", "tif"])
def test_animations_that_only_start_alike_both_stay(tmp_path, ws, suffix):
    (folder := tmp_path / "images").mkdir()
    for seed in (1, 2):
        drawing(0).save(folder / f"{seed}.{suffix}", save_all=True, append_images=[drawing(seed)])
    assert vitmem.dedup(ws, [folder]).to_review == 1 and len(vitmem.build(ws).manifest) == 2


@pytest.mark.parametrize("paper", [255, 225, 20])
def test_pages_that_differ_in_one_word_both_stay(tmp_path, ws, paper):
    pages = {word: Image.new("L", (1000, 700), paper) for word in ("accept", "reject")}
    for word, sheet in pages.items():
        lines = [
            f"Motion {line} of the board was put to the vote, to {word if line == 5 else 'delay'} it."
            for line in range(16)
        ]
        ImageDraw.Draw(sheet).multiline_text(
            (40, 30), "\n".join(lines), 255 - paper, ImageFont.load_default(24), spacing=16
        )
    pairs = search(tmp_path, ws, pages | {"smaller": pages["accept"].resize((700, 490))})
    assert [pair for pair, row in pairs.items() if row.status == "duplicate"] == [("accept", "smaller")]
    assert vitmem.build(ws).manifest.file.tolist() == ["accept.jpg", "reject.jpg"]


def test_different_objects_on_white_are_never_accepted(data, tmp_path, ws):
    folder = shutil.copytree(data / "mst/set2", tmp_path / "images")
    Image.open(folder / "142a.jpg").reduce(2).save(folder / "small.jpg")
    vitmem.dedup(ws, [folder])
    pairs = found(ws)
    assert [pair for pair, row in pairs.items() if row.status == "duplicate"] == [("142a", "small")]
    assert sum(a[:3] != b[:3] for a, b in pairs if b != "small") <= 3


def gabor(degrees=0, cycles=5, contrast=1.0):
    y, x = np.mgrid[-1:1:256j, -1:1:256j]
    wave = np.cos(np.pi * cycles * (x * np.cos(np.radians(degrees)) + y * np.sin(np.radians(degrees))))
    return Image.fromarray((128 + 120 * contrast * wave * np.exp(-6 * (x * x + y * y))).astype(np.uint8))


def letter(text, size=120, place=(150, 150), colour="black"):
    ImageDraw.Draw(card := Image.new("RGB", (300, 300), "white")).text(
        place, text, colour, ImageFont.load_default(size), anchor="mm"
    )
    return card


def face(smile):
    pen = ImageDraw.Draw(card := Image.new("L", (300, 300), 200))
    for box in ((50, 30, 250, 270), (100, 110, 120, 130), (180, 110, 200, 130)):
        pen.ellipse(box, outline=0, width=5)
    pen.line([(115, 205), (150, 205 + smile), (185, 205)], 0, 5)
    return card


def test_synthetic_near_misses_all_stay(tmp_path, ws):
    stimuli = [gabor(degrees) for degrees in (0, 5, 30, 45, 90, 135)] + [gabor(cycles=6)]
    stimuli += [gabor(contrast=contrast) for contrast in (0.1, 0.2, 0.5, 0.8)]
    stimuli += [*map(letter, "bdpq69MWNZ"), letter("b", 90), letter("b", place=(80, 150)), letter("b", colour="navy")]
    stimuli += [face(smile) for smile in (-16, -8, 0, 8, 16)]
    pairs = search(
        tmp_path,
        ws,
        {f"{number}.png": image for number, image in enumerate(stimuli)} | {"copy": face(8).resize((200, 200))},
    )
    assert [pair for pair, row in pairs.items() if row.status == "duplicate"] == [(str(len(stimuli) - 2), "copy")]


def test_slides_that_differ_in_their_title_both_stay(tmp_path, ws):
    slides = {title: Image.new("RGB", (640, 480), "white") for title in ("Before", "After")}
    for title, slide in slides.items():
        slide.paste("steelblue", (0, 90, 640, 480))
        slide.paste(drawing(0), (40, 160))
        ImageDraw.Draw(slide).text((40, 25), title, "black", ImageFont.load_default(36))
    assert [row.status for row in search(tmp_path, ws, slides).values()] == ["review"]


def test_images_of_any_shape_are_compared(tmp_path, ws):
    sizes = [(1, 1), (1, 900), (900, 2), (7, 5), (47, 49), (64, 3000), (3000, 50)]
    images = {
        f"{kind}{width}x{height}{suffix}": image.resize((width, height))
        for kind, image in (("cat", CAT), ("page", in_a_page(CAT)), ("letter", letter("b")))
        for width, height in sizes
        for suffix in (".png", ".jpg")
    }
    search(tmp_path, ws, images)
    assert vitmem.dedup(ws).images == len(images) and pd.read_csv(ws / "skipped.csv").empty
