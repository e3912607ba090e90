"""A built corpus with its images: for Hugging Face `datasets`, or as an ordinary folder."""

import json
from pathlib import Path
from typing import Literal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from vitmem_data.compute.parallel import progress
from vitmem_data.corpus.copies import check_outside_sources, copy_image, made_distinct, names_of_copies
from vitmem_data.corpus.image_statistics import COLUMNS, statistics_of
from vitmem_data.corpus.status import is_built
from vitmem_data.io.csv_writer import write_frame
from vitmem_data.io.errors import VitmemError, command_line, counted, some
from vitmem_data.io.files import StrPath
from vitmem_data.io.outputs import Outputs
from vitmem_data.io.rows import Row
from vitmem_data.sources.joining import ImageFile, beyond_doubt
from vitmem_data.sources.library import Library
from vitmem_data.workspace import Workspace, open_workspace

IMAGE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
FEATURES = {"huggingface": json.dumps({"info": {"features": {"image": {"_type": "Image"}}}})}
ROW_GROUP = 50
TABLE = "images.csv"


def export(workspace: StrPath, out: StrPath, *, format: Literal["parquet", "folder"] = "parquet") -> int:
    """Write OUT/train.parquet and OUT/test.parquet with the images inside, or else OUT/images and OUT/images.csv.

    Gives how many rows have no image.
    """
    if format not in ("parquet", "folder"):
        raise VitmemError(f"There is no format {format}. Use parquet or folder.")
    ws = open_workspace(workspace)
    mend = (
        f"Run {command_line('vitmem', 'build', *['--published'] * ws.builds.was_published(), '-w', ws.folder)} first."
    )
    if not (built := ws.folder / "manifest.parquet").exists():
        raise VitmemError(f"{built} doesn't exist yet. {mend}")
    if not is_built(ws):
        raise VitmemError(f"The images, scores or verdicts of {ws.folder} have changed since its last build. {mend}")
    write = _write_folder if format == "folder" else _write_parquet
    return write(ws, pd.read_parquet(built), Path(out))


def _write_parquet(ws: Workspace, manifest: pd.DataFrame, out: Path) -> int:
    paths = {side: out / f"{side}.parquet" for side in sorted(set(manifest.split))}
    with Outputs("export", paths.values(), home=out) as outputs, progress("Exporting", len(manifest)) as bar:
        files = _files(ws, manifest)
        for side, path in paths.items():
            rows = manifest[manifest.split == side]
            table = pa.Table.from_pandas(rows, preserve_index=False)
            table = table.rename_columns(["own_image" if name == "image" else name for name in table.column_names])
            schema = table.schema.append(pa.field("image", IMAGE)).with_metadata(FEATURES)
            with pq.ParquetWriter(outputs.draft(path), schema) as writer:
                for start in range(0, len(rows), ROW_GROUP):
                    images = [_embedded(files[place]) for place in rows.index[start : start + ROW_GROUP]]
                    writer.write_table(table.slice(start, ROW_GROUP).append_column("image", pa.array(images, IMAGE)))
                    bar.update(len(images))
    return files.count(None)


def _write_folder(ws: Workspace, manifest: pd.DataFrame, out: Path) -> int:
    check_outside_sources(out, ws)
    files = _files(ws, manifest)
    images, rows = [file for file in files if file], manifest[[bool(file) for file in files]]
    names = made_distinct(names_of_copies(images))
    paths = [out / name for name in names]
    with Outputs("export", [out / TABLE, *paths], ws.sources.tables(), home=out) as outputs:
        write_frame(outputs.draft(out / TABLE), _folder_table(rows, names, images, ws.cache))
        with progress("Copying", len(images)) as bar:
            for image, digest, path in zip(images, rows.sha256, paths, strict=True):
                copy_image(outputs, image.location, digest, path)
                bar.update()
    return len(files) - len(images)


def _folder_table(rows: pd.DataFrame, names: list[str], images: list[ImageFile], cache: Path) -> pd.DataFrame:
    """The manifest without its split, with each copy's name and statistics."""
    known = statistics_of({digest: image.location for digest, image in zip(rows.sha256, images, strict=True)}, cache)
    cells = [known[digest].cells() if digest in known else [None] * len(COLUMNS) for digest in rows.sha256]
    added = pd.DataFrame(cells, rows.index, COLUMNS).assign(original_file=rows.file)
    table = rows.drop(columns=["split", "path"]).assign(file=names)
    return pd.concat([table.rename(columns={name: f"own_{name}" for name in added}), added], axis=1)


def _files(ws: Workspace, manifest: pd.DataFrame) -> list[ImageFile | None]:
    cells = manifest[["file", "set", "path", "sha256"]].to_numpy(object, na_value="").tolist()
    rows = [Row(file, None, source, path, digest) for file, source, path, digest in cells]
    matches = beyond_doubt(Library(ws, None).matches(rows))
    if changed := [row.file for row, match in zip(rows, matches, strict=True) if match.changed]:
        raise VitmemError(
            f"{counted(len(changed), 'image')} of {ws.folder} changed after the last build: {some(changed)}. "
            "Put them back, or build again."
        )
    return [match.image for match in matches]


def _embedded(file: ImageFile | None) -> dict[str, object] | None:
    return {"bytes": Path(file.location).read_bytes(), "path": Path(file.location).name} if file else None
