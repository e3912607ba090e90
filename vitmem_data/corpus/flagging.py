"""A corpus's image statistics: its table, and its note about flagged images."""

from collections import Counter
from pathlib import Path

import pandas as pd

from vitmem_data.corpus.image_statistics import COLUMNS, FLAGS, statistics_of
from vitmem_data.corpus.manifest import Corpus
from vitmem_data.io.errors import counted

TABLE = "image_statistics.csv"


def add_statistics(corpus: Corpus, cache: Path) -> None:
    """Of every readable image of the sources, kept or not."""
    entries = [entry for entry in corpus.entries if entry.readable]
    known = corpus.statistics = statistics_of({str(entry.digest): str(entry.location) for entry in entries}, cache)
    rows = [
        (entry.file, entry.source, entry.digest, own.width, own.height, *own.cells())
        for entry in entries
        if (own := known.get(str(entry.digest)))
    ]
    corpus.tables[TABLE] = pd.DataFrame(rows, columns=["file", "set", "sha256", "width", "height", *COLUMNS])
    flagged = [flags for row, *_ in corpus.rows if row.digest in known and (flags := known[row.digest].flags)]
    if flagged:
        counts = Counter(flag for flags in flagged for flag in flags)
        kinds = ", ".join(f"{counts[flag]:,} {flag}" for flag in FLAGS if counts[flag])
        corpus.notes.append(f"Kept {counted(len(flagged), 'flagged image')} ({kinds}): see {TABLE}")
