"""Compare our flags with cleanvision's, on photos as they are and on copies that were spoilt on purpose."""

import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from random import Random

import pandas as pd
from PIL import Image, ImageFilter, ImageOps
from timing import PEERS, parser, peer_python, photos_in, show

from vitmem_data.corpus.image_statistics import measure
from vitmem_data.io.images import decode

THEIRS = {"blank": "low_information", "dark": "dark", "blurred": "blurry", "tiny": "odd_size"}
SPOILT = 50


def blank(photo: Image.Image, rng: Random) -> Image.Image:
    """Its mean colour, with a little noise."""
    noise = Image.effect_noise(photo.size, rng.uniform(0, 30)).convert("RGB")
    return Image.blend(photo.resize((1, 1)).resize(photo.size), noise, 0.05)


SPOILERS: dict[str, Callable[[Image.Image, Random], Image.Image]] = {
    "blank": blank,
    "dark": lambda photo, rng: Image.blend(Image.new("RGB", photo.size), photo, rng.uniform(0.05, 0.25)),
    "blurred": lambda photo, rng: photo.filter(ImageFilter.GaussianBlur(max(photo.size) * rng.uniform(0.005, 0.02))),
    "tiny": lambda photo, rng: ImageOps.contain(photo, (rng.randint(16, 64),) * 2),
}


def flags(photos: list[Path], folder: Path, peer: Path) -> tuple[pd.Series, pd.DataFrame]:
    """Ours and theirs, by a name that starts with what was done to the photo."""
    rng = Random(0)
    (images := folder / "images").mkdir()
    for number, photo in enumerate(photos):
        shutil.copy(photo, images / f"untouched-{number}-{photo.name}")
    for kind, spoil in SPOILERS.items():
        for number, photo in enumerate(rng.sample(photos, SPOILT)):
            spoil(decode(photo), rng).save(images / f"{kind}-{number}.jpg", quality=90)
    subprocess.run([peer, PEERS / "run_cleanvision.py", images, folder / "theirs.csv"], check=True, capture_output=True)
    theirs = pd.read_csv(folder / "theirs.csv", index_col=0).rename(index=lambda path: Path(path).name)
    return pd.Series({name: measure(str(images / name)).flags for name in theirs.index}), theirs


if __name__ == "__main__":
    given = parser(__doc__, peer=True).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        our_flags, issues = flags(photos_in(given.photos), Path(scratch), peer_python(given.peer))
    untouched = issues.index.str.startswith("untouched")
    for flag, issue in THEIRS.items():
        ours, theirs = our_flags.map(lambda own, flag=flag: flag in own), issues[f"is_{issue}_issue"]
        spoilt = issues.index.str.startswith(flag)
        found = {"ours": ours, "cleanvision": theirs, "both": ours & theirs}
        for name, rows in ((f"{untouched.sum()} untouched", untouched), (f"{SPOILT} made {flag}", spoilt)):
            show(f"{flag}, of {name}", {who: int(own[rows].sum()) for who, own in found.items()})
        show("  flagged by one alone", list(issues.index[untouched & (ours != theirs)])[:20])
