"""Plant edited copies among real photos, and measure how well a list of pairs recovers them."""

import math
import shutil
from collections.abc import Callable
from pathlib import Path
from random import Random

import pandas as pd
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps


def window(image: Image.Image, rng: Random, area: float) -> Image.Image:
    """A share of the area, from anywhere in the frame and in a slightly different shape."""
    shape = math.exp(rng.uniform(-0.15, 0.15))
    width = image.width * min(1, math.sqrt(area) * shape)
    height = image.height * min(1, math.sqrt(area) / shape)
    left, top = rng.uniform(0, image.width - width), rng.uniform(0, image.height - height)
    return image.crop((left, top, left + width, top + height))


def lettered(image: Image.Image, rng: Random) -> Image.Image:
    copy = image.copy()
    words = " ".join(rng.sample(["STOCK", "SAMPLE", "PREVIEW", "ARCHIVE", "DRAFT", "2011"], 3))
    place = (image.width * 0.06, image.height * rng.uniform(0.05, 0.85))
    font = ImageFont.load_default(image.height // 10)
    ImageDraw.Draw(copy).text(place, words, "white", font, stroke_width=2, stroke_fill="black")
    return copy


def graded(image: Image.Image, rng: Random) -> Image.Image:
    gamma = math.exp(rng.uniform(-0.5, 0.5))
    curved = image.point(lambda level: round(255 * (level / 255) ** gamma))
    return ImageEnhance.Contrast(curved).enhance(rng.uniform(0.6, 1.5))


EDITS: dict[str, Callable[[Image.Image, Random], Image.Image]] = {
    "small_grey_crop": lambda image, rng: window(image, rng, 0.2).convert("L"),
    "crop": lambda image, rng: window(image, rng, rng.uniform(0.3, 0.9)),
    "mirrored_crop": lambda image, rng: ImageOps.mirror(window(image, rng, rng.uniform(0.5, 0.9))),
    "thumbnail": lambda image, rng: ImageOps.contain(image, (rng.randint(120, 200),) * 2),
    "squashed": lambda image, rng: image.resize((224, 224)),
    "turned": lambda image, rng: image.rotate(90 * rng.randint(1, 3), expand=True),
    "straightened": lambda image, rng: ImageOps.crop(
        image.rotate(rng.uniform(-8, 8), Image.Resampling.BILINEAR), min(image.size) // 9
    ),
    "letterboxed": lambda image, rng: ImageOps.pad(image, (400, 400), color=rng.choice(["black", "white"])),
    "soft": lambda image, rng: image.filter(ImageFilter.GaussianBlur(max(image.size) / 250)),
    "graded": graded,
    "lettered": lettered,
}


def plant(photos: list[Path], suite: Path, seed: int) -> None:
    """Write `suite/images`, in which a quarter of the photos have one copy, and the answers as `suite/truth.csv`."""
    rng = Random(seed)
    (suite / "images").mkdir(parents=True)
    kinds = [*EDITS, "small_grey_crop", "small_grey_crop"]  # the hardest kind needs the most samples
    answers = []
    for number, photo in enumerate(rng.sample(sorted(photos), len(photos))):
        original, copy = (f"{rng.getrandbits(48):012x}{suffix}" for suffix in (photo.suffix, ".jpg"))
        shutil.copyfile(photo, suite / "images" / original)
        if number % 4 == 0:
            kind = kinds[number // 4 % len(kinds)]
            with Image.open(photo) as image:
                upright = ImageOps.exif_transpose(image).convert("RGB")
            EDITS[kind](upright, rng).save(suite / "images" / copy, quality=rng.randint(60, 90))
            answers.append({"original": original, "copy": copy, "edit": kind})
    pd.DataFrame(answers).to_csv(suite / "truth.csv", index=False)


def measure(truth: pd.DataFrame, pairs: pd.DataFrame) -> dict[str, object]:
    """Recall at the lowest score at which precision is still 99%, and the quality of what skips review."""

    def names(first: pd.Series, second: pd.Series) -> list[frozenset[str]]:
        return [frozenset((Path(a).name, Path(b).name)) for a, b in zip(first, second, strict=True)]

    truth = truth.assign(pair=names(truth["original"], truth["copy"]))
    pairs = pairs.assign(pair=names(pairs.image_a, pairs.image_b)).sort_values("score", ascending=False)
    pairs = pairs.drop_duplicates("pair").assign(true=lambda rows: rows.pair.isin(truth.pair))
    cuts = pairs.assign(precision=pairs.true.expanding().mean()).drop_duplicates("score", keep="last")
    found = truth.pair.isin(pairs.pair[pairs.score >= cuts.score[cuts.precision >= 0.99].min()])
    figures = {"recall": round(float(found.mean()), 4), "by_edit": found.groupby(truth.edit).mean().round(3).to_dict()}
    if "status" in pairs:
        accepted = pairs[pairs.status == "duplicate"]
        figures |= {
            "accepted_precision": round(accepted.true.mean(), 4),
            "accepted_coverage": round(accepted.true.sum() / len(truth), 4),
            "to_review": len(pairs) - len(accepted),
        }
    return figures
