"""What a model was trained on."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from vitmem_data.corpus.leaks import Leaks, find_leaks
from vitmem_data.corpus.relations import SplitImage, with_files
from vitmem_data.corpus.seen import SEEN, read_fingerprints, read_seen
from vitmem_data.io.files import StrPath
from vitmem_data.sources.library import Example, Library
from vitmem_data.sources.published import FINAL, read_published
from vitmem_model.network.weights import RELEASED_FILE, run_of


class History(NamedTuple):
    images: list[SplitImage]  # without files
    complete: bool  # a .pth file doesn't say what it saw, and nor can a run that started from one

    def leaks(self, examples: Sequence[Example], library: Library | None, device: str | None) -> Leaks | None:
        """The examples that are among its images, or copies of them. None where none of its images is known."""
        if not (trained := self.images):
            return None
        if library:
            # Reading a large folder in search of renamed training images is needless where fingerprints stand for them.
            search = bool(library.ws) or not any(image.fingerprint for image in trained)
            matches = library.matches([image.row for image in trained], search=search, quiet=True)
            trained = with_files(trained, [match.image for match in matches], library)
        return find_leaks(
            trained, [SplitImage(*example) for example in examples], library.ws if library else None, device
        )


def history_of(weights: Path, published: StrPath | None = None) -> History:
    if weights.name == RELEASED_FILE:
        return History([SplitImage(row) for row in read_published(FINAL["train"], published)], True)
    if not ((run := run_of(weights)) and (run / SEEN).exists()):
        return History([], False)
    fingerprints, base = read_fingerprints(run), json.loads((run / "model.json").read_bytes()).get("base")
    images = [SplitImage(row, None, fingerprints.get(row.digest)) for row in read_seen(run / SEEN)[0]]
    return History(images, not base or base["complete"])
