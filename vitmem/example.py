"""The demo: freely licensed photos, drawings, planted copies and synthetic scores."""

import io
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from vitmem_data.io.csv_writer import stream_csv
from vitmem_data.io.errors import command_line
from vitmem_data.io.outputs import write_once
from vitmem_data.io.rows import read_scores
from vitmem_model import PHOTOS

DRAWINGS = 110


def drawing(seed: int, size: tuple[int, int] = (320, 240)) -> Image.Image:
    """A synthetic picture: shapes of many sizes, more or less colourful, under grain."""
    rng, vividness = Random(seed), Random(-seed - 1).uniform(0.1, 1)

    def colour() -> tuple[int, ...]:
        grey = rng.uniform(30, 225)
        return tuple(round(grey + vividness * (rng.uniform(0, 255) - grey)) for _ in range(3))

    canvas = Image.new("RGB", size, colour())
    pen = ImageDraw.Draw(canvas)
    for number in range(90):
        circle = rng.uniform(0, size[0]), rng.uniform(0, size[1]), size[0] * 1.5 / (number + 5) + 3
        pen.regular_polygon(circle, rng.choice([3, 4, 5, 30]), rng.uniform(0, 360), colour())
    grain = np.random.default_rng(seed).integers(256, size=size[::-1], dtype=np.uint8)
    return Image.blend(canvas, Image.fromarray(grain).convert("RGB"), 0.04)


def planted() -> dict[str, Image.Image]:
    photos = {path.stem: Image.open(path).convert("RGB") for path in sorted(PHOTOS.glob("*.jpg"))}
    copies = {
        "chelsea_mirrored_crop": ImageOps.mirror(photos["chelsea"].crop((90, 30, 400, 270))),
        "astronaut_grey": photos["astronaut"].convert("L").resize((300, 300)),
        "rocket_framed": ImageOps.expand(photos["rocket"], 50, "white"),
        "coffee_recoloured": Image.merge("RGB", photos["coffee"].crop((110, 10, 520, 340)).split()[::-1]),
        "drawing_001_turned": drawing(1).rotate(90, expand=True),
        "drawing_002_crop": drawing(2).crop((100, 60, 300, 220)),
    }
    drawings = {f"drawing_{number:03}": drawing(number) for number in range(DRAWINGS)}
    return photos | copies | drawings


def synthetic_score(image: Image.Image, rng: Random) -> float:
    """It grows with colourfulness, so that a model has something to learn."""
    colourfulness = np.ptp(np.asarray(image.convert("RGB")), axis=2).mean()
    return round(min(0.45 + colourfulness / 300 + rng.gauss(0, 0.02), 1), 3)


def write_example(folder: Path) -> None:
    rng, scores = Random(0), []
    for name, image in planted().items():
        image.save(jpeg := io.BytesIO(), "JPEG", quality=90)
        write_once(folder / "images" / f"{name}.jpg", jpeg.getvalue())
        scores.append((f"{name}.jpg", synthetic_score(image, rng)))
    stream_csv(table := io.StringIO(), ["file", "mem"], scores)
    write_once(folder / "synthetic_scores.csv", table.getvalue().encode())


def run_demo(folder: Path, command: Callable[[list[str]], object]) -> None:
    def step(*words: object) -> None:
        print("\n$", command_line("vitmem", *words), flush=True)
        command(list(map(str, words)))

    write_example(folder)
    print(
        f"Wrote an example to {folder}: 6 photos, {DRAWINGS} synthetic drawings and 6 planted copies. "
        "Its scores are synthetic."
    )
    ws, run, scores = folder / "ws", folder / "run", folder / "synthetic_scores.csv"
    step("ingest", "folder", folder / "images", "--scores", scores, "--name", "example", "-w", ws)
    step("dedup", "-w", ws)
    step("build", "-w", ws)
    step("train", ws / "splits/train.csv", "-w", ws, "--preset", "quick", "--out", run, "--overwrite")
    step("evaluate", run, ws / "splits/test.csv", "-w", ws, "--out", folder / "test.json")
    step("predict", folder / "images" / read_scores(ws / "splits/test.csv")[0].file, "--model", run)
    program = ["vitmem"] if shutil.which("vitmem") else [sys.executable, "-m", "vitmem"]
    print("\nThe scores were synthetic, so this model says nothing about human memory.")
    print(f"To judge the doubtful pairs in your browser, run:\n\n    {command_line(*program, 'review', '-w', ws)}")
