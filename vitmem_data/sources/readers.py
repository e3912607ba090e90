"""The scores of each published data set. docs/sources.md has the layouts."""

import re
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean

from vitmem_data.io.errors import VitmemError, some
from vitmem_data.io.rows import MEMCAT_COUNTS, Details, Row, read_scores
from vitmem_data.io.scales import CORRECTED, HIT_RATE
from vitmem_data.sources.download import Download
from vitmem_data.sources.folders import Folder
from vitmem_data.workspace.records import Kind

MEMCAT_SCORES = {HIT_RATE: "memorability_wo_fa_correction", CORRECTED: "memorability_w_fa_correction"}
FIGRIM_FOLDERS = ("Targets", "SCENES_700x700")


def read_download(kind: Kind, download: Download, extract_to: Path, column: str | None) -> tuple[list[Row], Folder]:
    """A data set's rows, and the images that the user holds of it."""
    if kind in ("cvpr2011", "figrim"):
        from vitmem_data.sources import matlab

        rows = matlab.read_figrim(download) if kind == "figrim" else matlab.read_cvpr2011(download)
    elif kind == "memcat":
        rows = read_memcat(download, column or MEMCAT_SCORES[HIT_RATE])
    else:
        rows = read_lamem(download) if kind == "lamem" else read_things(download)
    if repeated := [file for file, times in Counter(row.file for row in rows).items() if times > 1]:
        raise VitmemError(
            f"{download.root} lists {some(repeated)} more than once. Check that it is the publisher's download."
        )
    if kind == "cvpr2011":
        return rows, Folder.of_paths(extract_to, matlab.extract_cvpr2011(download, rows, extract_to))
    return rows, download.images(rows, FIGRIM_FOLDERS if kind == "figrim" else ())


def read_lamem(download: Download) -> list[Row]:
    """An image's score differs between the five splits; the corpus uses their mean."""
    home = download.table(r"(train|val|test)_[1-5]\.txt", "splits/train_1.txt").parent
    scores: dict[str, dict[str, float]] = defaultdict(dict)
    for split in (f"{part}_{number}" for number in range(1, 6) for part in ("train", "val", "test")):
        path = home / f"{split}.txt"
        if not path.exists():
            raise VitmemError(
                f"{path} is missing, and a LaMem score is the mean over all 15 split files. Unpack it again."
            )
        for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
            if match := re.fullmatch(r"\s*(\S+)\s+(0(\.\d*)?|1(\.0*)?)\s*", line):
                scores[match[1]][split] = float(match[2])
            elif line.strip():
                raise VitmemError(f"{path}, row {number} is not a file name and a score from 0 to 1. Unpack it again.")
    return [
        Row(file, round(fmean(splits.values()), 9), details=Details(extras={"splits": splits}))
        for file, splits in scores.items()
    ]


def read_memcat(download: Download, column: str) -> list[Row]:
    path = download.table(r"memcat_image_data\.(csv|xlsx)", "memcat_image_data.csv")
    rows = []
    for row in read_scores(
        path, optional=["subcategory"], column=column, headers={"file": "image_file", **MEMCAT_COUNTS}
    ):
        subcategory = row.details.columns.get("subcategory")
        details = row.details._replace(columns={}, extras={"subcategory": subcategory} if subcategory else {})
        rows.append(Row(row.file, row.mem, details=details))
    return rows


def read_things(download: Download) -> list[Row]:
    """The score is the hit rate minus the false-alarm rate, so only its ranks compare with other sources'."""
    path = download.table(r"things_memorability_scores\.(csv|xlsx)", "THINGS_Memorability_Scores.csv")
    rows = read_scores(path, headers={"file": "image_name", "mem": "cr"})
    return [
        Row(row.file, row.mem, details=Details(category=row.file.rpartition("_")[0], scale=CORRECTED)) for row in rows
    ]
