"""The curation job's cost by size: on synthetic collages of your photos or, with --vectors, on synthetic vectors."""

import resource
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from random import Random
from unittest.mock import patch

import numpy as np
import pandas as pd
from edits import EDITS, measure, window
from PIL import Image
from synthetic import synthetic_workspace
from timing import VITMEM, parser, photos_in, show, timed

from vitmem import dedup
from vitmem_data.finder import neighbours
from vitmem_data.finder.views import DIMENSIONS, VECTOR_LENGTH, VIEWS
from vitmem_data.parallel import in_batches


def write_collages(folder: Path, photos: list[Path], count: int) -> pd.DataFrame:
    """Each mixes three turned crops in soft patches, so that no two are copies. One in thirty gets an edited copy."""
    opened = cache(lambda path: Image.open(path).convert("RGB").resize((400, 300)))

    def write(number: int) -> tuple[str, str, str] | None:
        rng = Random(number)
        layers = [
            window(opened(rng.choice(photos)), rng, rng.uniform(0.1, 0.5))
            .transpose(rng.randrange(7))
            .resize((400, 300), 2)
            for _ in range(3)
        ]
        image = layers[0]
        for layer in layers[1:]:
            image = Image.composite(image, layer, Image.frombytes("L", (5, 4), rng.randbytes(20)).resize((400, 300), 2))
        image.save(folder / f"{number}.jpg", quality=85)
        if number % 30:
            return None
        EDITS[edit := rng.choice(list(EDITS))](image, rng).save(folder / f"{number}_copy.jpg", quality=80)
        return f"{number}.jpg", f"{number}_copy.jpg", edit

    folder.mkdir(parents=True)
    batches = in_batches(lambda numbers: [*map(write, numbers)], range(count * 30 // 31), 100, "Writing collages")
    return pd.DataFrame([row for batch in batches for row in batch if row], columns=["original", "copy", "edit"])


def search_vectors(count: int) -> None:
    """Random vectors of a falling spectrum, with a planted copy for one in thirty."""
    rng, spectrum = np.random.default_rng(0), np.arange(1, DIMENSIONS + 1, dtype=np.float32) ** -0.4
    vectors = np.empty((count, len(VIEWS), DIMENSIONS), np.int8)
    wholes = rng.standard_normal((count, DIMENSIONS), np.float32)
    wholes[1::30] = wholes[:-1:30] + 0.4 * rng.standard_normal(wholes[1::30].shape, np.float32)
    for view in range(len(VIEWS)):
        values = (wholes + (view > 0) * rng.standard_normal(wholes.shape, np.float32)) * spectrum
        vectors[:, view] = (values * VECTOR_LENGTH / np.linalg.norm(values, axis=1, keepdims=True)).clip(-127, 127)
    start, everyone = time.perf_counter(), np.arange(count)
    with neighbours.Searcher() as searcher:
        found = searcher.improve(neighbours.Neighbours.none(count, 8), vectors, everyone, everyone)
    peak = sum(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)) / 1e6
    recall = (found.images[1::30, 0] == everyone[:-1:30]).mean()
    show(
        "search",
        {"seconds": round(time.perf_counter() - start, 1), "gigabytes": round(peak, 2), "planted_found": recall},
    )


arguments = parser(__doc__)
arguments.add_argument("--images", type=int, default=7500)
arguments.add_argument("--vectors", action="store_true")
arguments.add_argument("--exact", action="store_true", help="also run with the exact index, and compare")
arguments.add_argument("--cap", type=float, default=4, help="fail if a step takes more gigabytes")
options = arguments.parse_args()

with tempfile.TemporaryDirectory() as scratch:
    folder, ws = Path(scratch, "collages"), Path(scratch, "ws")
    if options.vectors:
        search_vectors(options.images)
        synthetic_workspace(Path(scratch), photos_in(options.photos), options.images, options.images // 30)
        steps = {}
    else:
        truth = write_collages(folder, photos_in(options.photos), options.images)
        steps = {"ingest": ["ingest", "folder", folder], "dedup": ["dedup"]}
    for name, words in (steps | {"dedup again": ["dedup"], "build": ["build"], "status": ["status"]}).items():
        show(name, cost := timed(*VITMEM, *words, "-w", ws))
        if cost.gigabytes > options.cap:
            sys.exit(f"{name} passed the cap of {options.cap} GB")
    if not options.vectors:
        show("quality", measure(truth, ours := pd.read_csv(ws / "pairs.csv")))
        for number in range(options.images // 100):
            Image.open(folder / f"{number}.jpg").transpose(Image.Transpose.TRANSVERSE).save(
                folder / f"added{number}.jpg"
            )
        show("adding 1%", timed(*VITMEM, "dedup", "-w", ws))
        if options.exact:
            with patch.object(neighbours, "EXACT_UP_TO", 2 * options.images):
                start = time.perf_counter()
                dedup(ws, neighbours=9)  # another count, so that it searches again
            exact = pd.read_csv(ws / "pairs.csv")
            true = [
                {
                    frozenset(pair)
                    for pair in zip(table.image_a, table.image_b, strict=True)
                    if pair[0][:-4].removesuffix("_copy") == pair[1][:-4].removesuffix("_copy")
                }
                for table in (ours, exact)
            ]
            show(
                "exact index",
                {
                    "seconds": round(time.perf_counter() - start),
                    "share_of_its_true_pairs_kept": len(true[0] & true[1]) / len(true[1]),
                },
            )
