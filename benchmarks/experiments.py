"""Time `score` on a million synthetic trials, and `select` on 10,000 synthetic candidates once they are described."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from timing import VITMEM, parser, photos_in, show, timed

from vitmem_data.io.images import decode

TILES = 2, 2
TILE = 128, 96


def synthetic_trials(participants: int, each: int, images: int) -> pd.DataFrame:
    """With the columns of a jsPsych study-test file. Each participant's first half of trials is old."""
    rng = np.random.default_rng(0)
    image = np.concatenate([rng.choice(images, each, replace=False) for _ in range(participants)])
    trial = np.tile(np.arange(each), participants)
    is_old = trial < each // 2
    said_old = rng.random(len(image)) < np.where(is_old, rng.beta(7, 3, images)[image], 0.15)
    return pd.DataFrame(
        {
            "subject_id": np.repeat([f"p{number}" for number in range(participants)], each),
            "trial_type": "image-keyboard-response",
            "trial_index": trial,
            "task": "test",
            "stimulus": [f"images/{number}.jpg" for number in image],
            "item_type": np.where(is_old, "Target", "Foil"),
            "response": np.where(said_old, "l", "a"),
            "correct_response": np.where(is_old, "l", "a"),
            "rt": rng.lognormal(6.8, 0.4, len(image)).round(),
        }
    )


def time_scoring(folder: Path, participants: int, each: int, images: int) -> None:
    trials = synthetic_trials(participants, each, images)
    trials.to_csv(table := folder / f"trials-{images}.csv", index=False)
    (files := folder / f"data-{images}").mkdir()
    for name, own in trials.groupby("subject_id"):
        own.to_csv(files / f"{name}.csv", index=False)
    options = "--where", "task=test", "--old", "item_type=Target", "--said-old", "response=l"
    for name, given in (("one table", table), (f"{participants:,} files", files)):
        cost = timed(*VITMEM, "score", given, *options, "--out", folder / "scores.csv")
        show(f"score, {len(trials):,} trials of {images:,} images in {name}", cost)


def synthetic_pool(folder: Path, photos: list[Path], size: int) -> Path:
    """Mosaics of random parts of photos. Their synthetic scores depend on category and brightness, as real ones do."""
    rng, rows = np.random.default_rng(0), []
    pictures = [decode(photo, at_least=200).resize((300, 225)) for photo in photos[:2000]]
    (folder / "pool").mkdir()
    for number in range(size):
        mosaic = Image.new("RGB", tuple(np.multiply(TILES, TILE).tolist()))
        for column, row in np.ndindex(TILES):
            left, top = rng.integers((150, 110)).tolist()
            tile = pictures[rng.integers(len(pictures))].crop((left, top, left + TILE[0], top + TILE[1]))
            mosaic.paste(tile, (column * TILE[0], row * TILE[1]))
        mosaic.resize(rng.integers(200, 300, 2).tolist()).save(folder / "pool" / f"{number}.jpg")
        category = rng.integers(5)
        rows.append((f"{number}.jpg", rng.normal(0.05 * category + np.mean(mosaic) / 600, 0.1), f"kind {category}"))
    pd.DataFrame(rows, columns=["file", "mem", "category"]).to_csv(folder / "pool.csv", index=False)
    return folder / "pool.csv"


def time_selecting(folder: Path, photos: list[Path], size: int) -> None:
    table, ws = synthetic_pool(folder, photos, size), folder / "ws"
    show(f"dedup, {size:,} images", timed(*VITMEM, "dedup", folder / "pool", "-w", ws))
    for each, lists in ((40, 1), (100, 1), (100, 4)):
        request = "--high", each, "--low", each, "--lists", lists, "--out", folder / "stimuli"
        for run in ("first run", "described"):
            cost = timed(*VITMEM, "select", table, "-w", ws, *request)
            show(f"select, {each} + {each} of {size:,} in {lists} lists, {run}", cost)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--participants", type=int, default=2500, help="with 400 trials each; 0 skips score")
    arguments.add_argument("--candidates", type=int, default=10_000, help="0 skips select")
    given = arguments.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for images in (2000, 50_000) if given.participants else ():
            time_scoring(Path(scratch), given.participants, 400, images)
        if given.candidates:
            time_selecting(Path(scratch), photos_in(given.photos), given.candidates)
