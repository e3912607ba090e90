"""CVPR2011 and FIGRIM, whose publishers ship MATLAB files."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from pymatreader import read_mat

from vitmem_data.compute.parallel import progress
from vitmem_data.io.drafts import replacing
from vitmem_data.io.errors import VitmemError
from vitmem_data.io.files import forward_slashes
from vitmem_data.io.rows import Details, Row
from vitmem_data.sources.download import Download
from vitmem_data.sources.names import base_name

OUTCOMES = ("hits", "misses", "false_alarms", "correct_rejections")


def _variables(path: Path) -> dict[str, Any]:
    try:
        return {name: value for name, value in read_mat(path).items() if not name.startswith("__")}
    except Exception as error:  # the parsers for the two MAT formats raise whatever they trip over
        raise VitmemError(f"{path} can't be read as a MATLAB file: {error}. Download it again.") from error


def _records(struct: Any) -> list[dict[str, Any]]:
    """A cell array of structs and a struct array, which arrives as one list for each field, in the same form."""
    if not isinstance(struct, dict):
        return [record for cell in struct for record in _records(cell)]
    name = struct.get("filename", struct.get("filepath")) or ""
    if isinstance(name, str):
        return [struct] if name else []
    return [{field: _item(values, index) for field, values in struct.items()} for index in range(len(name))]


def _item(values: Any, index: int) -> Any:
    return (
        {field: _item(inner, index) for field, inner in values.items()} if isinstance(values, dict) else values[index]
    )


def _targets(path: Path) -> list[dict[str, Any]]:
    for variable in _variables(path).values():
        structs = isinstance(variable, dict) or (isinstance(variable, list) and isinstance(variable[0], dict))
        if structs and (records := _records(variable)):
            return records
    raise VitmemError(f"{path} holds no structs with a filename. Check that it is the publisher's file.")


def _outcomes(path: Path, counts: Any) -> dict[str, int]:
    if not (isinstance(counts, dict) and {"hits", "misses"} <= counts.keys()):
        raise VitmemError(f"{path} lacks hits and misses where the publisher's file has them. Download it again.")
    return {name: int(np.sum(counts[name])) for name in OUTCOMES if name in counts}


def _row(file: str, category: str, outcomes: dict[str, int], **extras: object) -> Row:
    hits, responses = outcomes["hits"], outcomes["hits"] + outcomes["misses"]
    false_alarms, rejections = outcomes.get("false_alarms"), outcomes.get("correct_rejections")
    new_trials = None if false_alarms is None or rejections is None else false_alarms + rejections
    details = Details(category, hits, responses, false_alarms, new_trials, extras=extras)
    return Row(file, hits / responses if responses else None, details=details)


def read_figrim(download: Download) -> list[Row]:
    is_full = bool(download.all(r"image_data_targets\.mat"))
    pattern = r"image_data_targets\.mat" if is_full else r"allImages_release\.mat"
    path = download.table(pattern, "image_data_targets.mat or allImages_release.mat")
    rows = []
    for target in _targets(path):
        outcomes = _outcomes(path, target.get("amt2" if is_full else "AMT_comb"))
        extras = {"within_category": _outcomes(path, target["amt1"])} if "amt1" in target else {}
        rows.append(_row(base_name(target["filename"]), str(target.get("category", "")), outcomes, **extras))
    return rows


def read_cvpr2011(download: Download) -> list[Row]:
    path = download.table(r"sorted_target_data\.mat", "sorted_target_data.mat")
    rows = []
    for target in _targets(path):
        file = base_name(forward_slashes(target.get("filepath") or target["filename"])).replace("_crop.", ".")
        row = _row(file, "scene" if file.startswith("sun_") else "texture", _outcomes(path, target))
        # The published scores are float32.
        rows.append(row._replace(mem=row.mem and float(str(np.float32(row.mem))), path=f"{Path(file).stem}.bmp"))
    return rows


def extract_cvpr2011(download: Download, rows: list[Row], folder: Path) -> list[str]:
    """Its images are inside a MAT file. This writes them to `folder`, and gives their paths there."""
    archives = download.all(r"target_images\.mat")
    if not archives:
        return []
    pixels = np.asarray(_variables(archives[0]).get("img"))
    if pixels.shape[2:] != (3, len(rows)) or pixels.dtype != np.uint8:
        raise VitmemError(
            f"{archives[0]} should hold `img`, with the {len(rows):,} images of {download.tables[0].name}. "
            "Download both again."
        )
    with progress("Extracting", len(rows)) as bar:
        for index, row in enumerate(rows):
            # Uncompressed, so that the bytes, by which verdicts know an image, are the same in every lab.
            with replacing(folder / row.path) as draft:
                Image.fromarray(pixels[..., index]).save(draft)
            bar.update()
    return [row.path for row in rows]
