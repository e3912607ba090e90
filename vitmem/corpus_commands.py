"""The commands that make a corpus."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option, Typer

import vitmem
from vitmem import options
from vitmem.advice import say_compared, say_step
from vitmem_data.io.errors import VitmemError, counted, some
from vitmem_data.io.scales import PRESUMED, meaning

app = Typer()


@app.command()
def ingest(
    kind: Annotated[
        Literal["lamem", "memcat", "cvpr2011", "figrim", "things", "folder"], Argument(case_sensitive=False)
    ],
    path: Annotated[Path, Argument(help="Any folder above the source's files.")],
    workspace: options.Workspace,
    scores: Annotated[Path | None, Option(help="For a folder: a table with the columns file and mem.")] = None,
    column: options.Column = None,
    scale: options.Scale = None,
    name: Annotated[str | None, Option(help="The source's name in manifests.")] = None,
    originals: Annotated[
        Path | None, Option(help="For cvpr2011 and figrim: a folder of the uncropped SUN photos.")
    ] = None,
) -> None:
    """Add a source of images and scores."""
    added = vitmem.ingest(
        kind, path, workspace, scores=scores, column=column, scale=scale, name=name, originals=originals
    )
    held, scored = added.rows - len(added.missing), added.rows - added.unscored
    both = f", {added.usable:,} with both" if scored else ""
    print(f"{added.source}: {counted(added.rows, 'row')}, {held:,} with an image, {scored:,} with a score{both}")
    if added.column:
        print(f"The scores are the column {added.column}: {meaning(added.scale)}")
        if added.scale == PRESUMED:
            print("They are pooled with hit rates. If they are something else, name it with --scale.")
    if added.missing:
        print(f"No image for {counted(len(added.missing), 'row')}: {some(added.missing)}")
    if not held:
        print("If you have the images, name a folder that holds both them and the scores.")
    if added.originals is not None:
        print(f"Found the SUN originals of {added.originals:,} of the {added.rows:,} rows")
    say_step(workspace, vitmem.status(workspace).next_step)


@app.command()
def remove(
    source: Annotated[str, Argument(help="Its name, as status lists it.")], workspace: options.Workspace
) -> None:
    """Take a source out of the workspace.

    Its files and the verdicts about them stay.
    """
    print(f"Removed {source}, with {counted(vitmem.remove(source, workspace), 'row')}")
    say_step(workspace, vitmem.status(workspace).next_step)


@app.command()
def dedup(
    workspace: options.Workspace,
    folders: Annotated[list[Path] | None, Argument(help="Folders to add as sources first.")] = None,
    neighbours: Annotated[int | None, Option(help="How many to retrieve for each image: 8, or as last time.")] = None,
    device: options.Device = None,
    ray: options.Ray = None,
) -> None:
    """Find duplicates, and write pairs.csv and skipped.csv."""
    found = vitmem.dedup(workspace, folders or [], neighbours=neighbours, device=device, ray=ray)
    pairs = f"{counted(found.pairs['duplicate'], 'duplicate pair')} and {found.to_review:,} to review"
    print(f"{counted(found.images, 'image')}: {pairs}, in {workspace / 'pairs.csv'}")
    if found.skipped:
        print(f"Skipped {counted(found.skipped, 'file')}: {workspace / 'skipped.csv'} says why")
    say_step(workspace, "review" if found.to_review else "build")


@app.command()
def status(workspace: options.Workspace) -> None:
    """Show where the work stands, and the next command."""
    now = vitmem.status(workspace)
    width = max(len(name) for name in ["Source", *(source.name for source in now.sources)])
    print(f"{'Source':{width}}", *(f"{title:>10}" for title in ("Rows", "Images", "No image", "Scores", "Unreadable")))
    for name, rows, images, scores, unreadable in now.sources:
        print(f"{name:{width}}", *(f"{count:10,}" for count in (rows, images, rows - images, scores, unreadable)))
    print(
        f"Pairs: {now.duplicates:,} duplicate, {now.reviewed:,} judged, {now.to_review:,} to review, "
        f"{now.to_settle:,} to settle"
    )
    if now.changed:
        print(f"Files: {now.changed:,} added, removed, renamed or replaced since the last dedup or build")
    print(f"Manifest: {'up to date' if now.built else 'not built from the present images and verdicts'}")
    say_step(workspace, now.next_step)


@app.command()
def build(
    workspace: options.Workspace,
    folder: Annotated[
        Path | None, Argument(metavar="[DIR]", help="After --published: a copy of the authors' files.")
    ] = None,
    published: Annotated[bool, Option("--published", help="Emit the paper's 71,658 rows and their split.")] = False,
    seed: Annotated[int | None, Option(help="At first 0.")] = None,
    test_share: Annotated[float | None, Option(help="At first 0.1.")] = None,
    folds: Annotated[int | None, Option(help="Also write this many folds of the training part.")] = None,
    draws: Annotated[int | None, Option(help="Also write this many random draws from the training part.")] = None,
    keep: Annotated[str | None, Option(help="Which copy survives. At first memcat,figrim,isola,lamem,larger.")] = None,
    compare: Annotated[Path | None, Option(help="A copy of the authors' files to list the differences from.")] = None,
) -> None:
    """Write the manifest, the splits and a report.

    Settings stay as they last were in this workspace.
    """
    if published:
        if any(value is not None for value in (seed, test_share, folds, draws, keep, compare)):
            raise VitmemError(
                "The published corpus is fixed, so --published takes no other settings. Leave out one or the other."
            )
        built = vitmem.build_published(workspace, folder)
    elif folder:
        raise VitmemError(f"{folder} is used only after --published or --compare. Add one of them, or leave it out.")
    else:
        built = vitmem.build(
            workspace, seed=seed, test_share=test_share, folds=folds, draws=draws, keep=keep, compare=compare
        )
    testing = (built.manifest.split == "test").sum()
    print(
        f"{len(built.manifest):,} rows in {workspace / 'manifest.csv'}: {len(built.manifest) - testing:,} train, "
        f"{testing:,} test"
    )
    print(*built.notes, f"Report: {workspace / 'report.html'}", sep="\n")
    say_step(workspace, "train" if built.manifest.mem.notna().any() else "export")


@app.command()
def export(
    workspace: options.Workspace,
    out: Annotated[Path, Option(help="The folder to write.")],
    format: Annotated[
        Literal["parquet", "folder"], Option(help="The splits for Hugging Face datasets, or plain files and one table.")
    ] = "parquet",
) -> None:
    """Write the kept images as a clean folder, or for Hugging Face datasets."""
    lacking = vitmem.export(workspace, out, format=format)
    if format == "folder":
        print(f"The kept images are in {out / 'images'}, and {out / 'images.csv'} lists them")
    else:
        print(f"Load it with datasets.load_dataset({str(out)!r})")
    if lacking:
        print(f"No image for {counted(lacking, 'row')}")


@app.command()
def audit(
    train: Annotated[Path, Argument(help="A split file, a run folder or a folder of images.")],
    test: Annotated[Path, Argument(help="The same.")],
    workspace: options.InWorkspace = None,
    images: options.Images = None,
    out: Annotated[Path | None, Option(help="Write every leak to this CSV.")] = None,
    clean: Annotated[Path | None, Option(help="Write the test file without its leaks to this CSV.")] = None,
) -> None:
    """List what leaks between two split files, runs or folders.

    Exits with 1 if anything does.
    """
    found = vitmem.audit(train, test, workspace=workspace, images=images, out=out, clean=clean)
    print(f"{len(found.leaks):,} of the {len(found.leaks) + len(found.clean):,} images in {test} leak from {train}")
    for kind, leaks in found.leaks.groupby("leak"):
        print(f"{kind}: {len(leaks):,}")
        for leak in leaks.head(10).itertuples():
            print(f"  {leak.test_file} = {leak.train_file}")
        if len(leaks) > 10:
            print(f"  and {len(leaks) - 10:,} more, which {out or '--out FILE'} lists")
    say_compared(found.compared)
    raise Exit(1 if len(found.leaks) else 0)
