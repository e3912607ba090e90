"""Every command beside its Python call, each in a new process, on synthetic collages with synthetic scores."""

import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from random import Random

import pandas as pd
from collages import write_collages
from experiments import synthetic_trials
from timing import VITMEM, parser, photos_in, show, timed

from vitmem_data.verdicts.decisions import Decisions
from vitmem_data.verdicts.log import record
from vitmem_data.workspace import Workspace

SPLITS = "'ws/splits/train.csv', 'ws/splits/test.csv'"
STEPS = {
    "ingest folder ../images --scores ../all.csv -w ws": "ingest('folder', '../images', 'ws', scores='../all.csv')",
    "dedup -w ws": "dedup('ws')",
    "status -w ws": "status('ws')",
    "verdicts export verdicts.csv -w ws": "export_verdicts('ws', 'verdicts.csv')",
    "verdicts import verdicts.csv -w ws": "import_verdicts('ws', 'verdicts.csv')",
    "build -w ws": "build('ws')",
    "audit ws/splits/train.csv ws/splits/test.csv -w ws": f"audit({SPLITS}, workspace='ws')",
    "export -w ws --out corpus": "export('ws', 'corpus')",
    "select ../all.csv -w ws --high 20 --low 20 --out stimuli": (
        "select('../all.csv', 'stimuli', workspace='ws', high=20, low=20)"
    ),
    "score ../trials.csv --old item_type=Target --said-old response=l --out scores.csv": (
        "score('../trials.csv', out='scores.csv', old='item_type=Target', said_old='response=l')"
    ),
    "train ../train.csv -w ws --preset quick --out run": "train('../train.csv', 'run', workspace='ws', preset='quick')",
    "evaluate run ../test.csv -w ws --out test.json": "evaluate('run', '../test.csv', workspace='ws', out='test.json')",
    "predict ../new --model run --out new.csv": "predict('../new', 'run', out='new.csv')",
    "crossvalidate ../train.csv -w ws --out folds": "crossvalidate('../train.csv', 'folds', workspace='ws')",
    "explain ../new/0.jpg --model run --out maps": "explain('../new/0.jpg', 'maps', 'run')",
    "reproduce pascal -w ws --scores ../test.csv --model run": (
        "reproduce('pascal', workspace='ws', scores='../test.csv', model='run')"
    ),
    "semantics ../captioned.csv -w ws --out nouns": "semantics('../captioned.csv', 'nouns', workspace='ws')",
    "remove images -w ws": "remove('images', 'ws')",
}
STOPWATCH = """
import pathlib, time
from vitmem import {name}
start = time.perf_counter()
{call}
pathlib.Path('seconds').write_text(f'{{time.perf_counter() - start:.2f}}')
"""

arguments = parser(__doc__)
arguments.add_argument("--images", type=int, default=200, help="the corpus")
arguments.add_argument("--modelled", type=int, default=20, help="the images to train on, to test on and to predict")
arguments.add_argument("--captioned", type=int, default=4)
options = arguments.parse_args()

with tempfile.TemporaryDirectory() as scratch:
    folder, rng, photos = Path(scratch), Random(0), photos_in(options.photos)
    write_collages(folder / "images", photos, range(options.images), seed=2)
    write_collages(folder / "new", photos, range(options.modelled), seed=3)
    scores = pd.DataFrame({"file": f"{number}.jpg", "mem": round(rng.random(), 3)} for number in range(options.images))
    tables = {
        "all": scores,
        "train": scores.head(options.modelled),
        "test": scores.tail(options.modelled),
        "captioned": scores.head(options.captioned),
        "trials": synthetic_trials(max(options.images // 8, 40), 200, options.images),
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    homes = [folder / "command", folder / "python"]
    for home in homes:
        home.mkdir()

    for words, call in STEPS.items():
        name = call.partition("(")[0]
        with chdir(homes[0]):
            command = timed(*VITMEM, *words.split())
        with chdir(homes[1]):
            script = timed(sys.executable, "-c", STOPWATCH.format(name=name, call=call))
            alone = float(Path("seconds").read_text())
        show(name, {"command": command, "script": script, "the call, once imported": alone})
        for ws in (Workspace(home / "ws") for home in homes if name == "dedup"):
            record(ws, [(a, b, "duplicate") for a, b in Decisions.of(ws).pairs], "synthetic")
