"""The page on which the corpus is built and verdicts are exchanged."""

import html
import tempfile
from pathlib import Path
from urllib.parse import quote

import streamlit as st

from review_app.downloads import EVERYTHING, built_files, corpus_kind, download_name
from review_app.groups import overlap
from review_app.queue import ReviewQueue
from vitmem_data.corpus.status import is_built
from vitmem_data.io.csv_writer import TABLES
from vitmem_data.io.errors import VitmemError
from vitmem_data.verdicts.exchange import Imported, import_verdicts
from vitmem_data.workspace import Workspace

FURTHER_SPLITS_SHOWN = 10


def files_page(queue: ReviewQueue) -> None:
    _corpus(queue.ws)
    _verdicts(queue.ws)
    _overlap(queue)


def _corpus(ws: Workspace) -> None:
    st.subheader("Corpus", anchor=False)
    st.caption(
        "One copy of each duplicate is kept. The images of an unreviewed pair are both kept, on the same side of the "
        "split."
    )
    if st.button("Build the manifest", type="primary"):
        from vitmem_data.corpus.building import build

        with st.spinner("Building"):
            built = build(ws)
        st.success(f"Built a manifest of {len(built.manifest):,} images.")
        st.text("\n".join(built.notes))
    if not (names := built_files(ws)):
        return
    kind = corpus_kind(ws)
    if kind == "published":
        st.warning(
            "These files hold the authors' published corpus: their rows, scores and splits, from which your verdicts "
            "remove nothing. Build the manifest to replace it with your own."
        )
    else:
        st.markdown("These files hold your own corpus, from your sources and verdicts.")
    st.caption(
        ("" if is_built(ws) else "There are new verdicts or images since the last build. ")
        + "A download builds again first if anything has changed. The zip holds every file, all from one build."
    )
    further = [name for name in names if "/" in name and name not in ("splits/train.csv", "splits/test.csv")]
    _links(kind, [EVERYTHING, *(name for name in names if name not in further)])
    if further:
        with st.expander("Folds and other splits", expanded=len(further) <= FURTHER_SPLITS_SHOWN):
            _links(kind, further)


def _links(kind: str, names: list[str]) -> None:
    _download_links({download_name(kind, name): f"downloads/{kind}/{quote(name)}" for name in names})


def _download_links(addresses: dict[str, str]) -> None:
    links = (f'<a href="{to}" target="_blank">Download {html.escape(name)}</a>' for name, to in addresses.items())
    st.html(f'<div class="downloads">{"".join(links)}</div>')


def _verdicts(ws: Workspace) -> None:
    st.subheader("Verdicts", anchor=False)
    st.caption(
        "Keep this file in git. It applies to any copy of the same images, and importing it twice changes nothing."
    )
    _download_links({"verdicts.csv": "downloads/verdicts.csv"})
    if upload := st.file_uploader("Import verdicts", list(TABLES), width=600):
        if st.session_state.get("imported", [None])[0] != upload.file_id:
            st.session_state.imported = upload.file_id, *_imported(ws, upload.name, upload.getvalue())
            st.rerun()
        _, added, waiting = st.session_state.imported
        st.success(
            f"Imported {added:,} new entries. {waiting:,} are about images that this workspace doesn't have yet."
        )


def _imported(ws: Workspace, name: str, content: bytes) -> Imported:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"upload{Path(name).suffix}")
        path.write_bytes(content)
        try:
            return import_verdicts(ws, path)
        except VitmemError as error:
            raise VitmemError(str(error).replace(str(path), name)) from error


def _overlap(queue: ReviewQueue) -> None:
    with queue.state() as state:
        counts = overlap(state)
    rows = "".join(
        f"<tr><td>{html.escape(removed)}</td><td>{html.escape(kept)}</td><td>{count:,}</td></tr>"
        for (removed, kept), count in sorted(counts.items())
    )
    if rows:
        st.subheader("Copies so far", anchor=False)
        st.html(f'<table class="overlap"><tr><th>Removed from</th><th>Kept in</th><th>Count</th></tr>{rows}</table>')
