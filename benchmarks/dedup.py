"""`vitmem dedup` against imagededup, as whole processes, on edited copies planted among your photos."""

import shutil
import tempfile
from pathlib import Path

import pandas as pd
from edits import measure, plant
from timing import PEERS, VITMEM, WITHOUT_BF16, parser, peer_python, photos_in, show, timed

arguments = parser(__doc__, peer=True)
arguments.add_argument("--seed", type=int, default=1)
arguments.add_argument(
    "--planted", action="store_true", help="the folder is a suite already, with images/ and truth.csv"
)
options = arguments.parse_args()

with tempfile.TemporaryDirectory() as scratch:
    suite, ws = Path(scratch, "suite"), Path(scratch, "ws")
    if options.planted:
        shutil.copytree(options.photos[0], suite)
    else:
        plant(photos_in(options.photos), suite, options.seed)
    truth, images = pd.read_csv(suite / "truth.csv"), photos_in([suite / "images"])
    show("suite", {"images": len(images), "true_pairs": len(truth)})

    Path(scratch, "one").mkdir()
    shutil.copy(images[0], Path(scratch, "one"))
    timed(*VITMEM, "dedup", Path(scratch, "one"), "-w", Path(scratch, "warm"))  # both tools then have their weights

    theirs = timed(peer_python(options.peer), PEERS / "run_imagededup.py", suite / "images", suite / "theirs.csv")
    show("imagededup", theirs._asdict() | measure(truth, pd.read_csv(suite / "theirs.csv")))
    command = [*VITMEM, "dedup", suite / "images", "-w", ws]
    ours = timed(*command)
    show("vitmem", ours._asdict() | measure(truth, pd.read_csv(ws / "pairs.csv")))
    show("times as fast", round(theirs.seconds / ours.seconds, 2))
    plain = timed(*command[:-1], Path(scratch, "plain"), **WITHOUT_BF16)
    show("times as fast without bf16", round(theirs.seconds / plain.seconds, 2))
    show("unchanged rerun", timed(*command))
    held_back = {path: path.read_bytes() for path in images[::100]}
    for path in held_back:
        path.unlink()
    timed(*command[:-1], Path(scratch, "grown"))
    for path, content in held_back.items():
        path.write_bytes(content)
    added = timed(*command[:-1], Path(scratch, "grown"))
    show("adding 1%", {"seconds": added.seconds, "share_of_cold_run": round(added.seconds / ours.seconds, 3)})
