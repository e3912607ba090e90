"""report.html: one file that shows what a build found."""

import base64
import io
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import jinja2
import numpy as np

from vitmem_data.compute.parallel import run_ahead
from vitmem_data.corpus.agreement import agreements
from vitmem_data.corpus.image_statistics import DEFINITIONS, FLAGS
from vitmem_data.corpus.manifest import Corpus, ManifestRow
from vitmem_data.io.drafts import Draft, write_text
from vitmem_data.io.errors import UnreadableImageError
from vitmem_data.io.images import decode
from vitmem_data.io.scales import axis_ends
from vitmem_data.verdicts.survivors import overlap_table
from vitmem_data.workspace.records import Entry

GALLERY_GROUPS = 60
GALLERY_COPIES = 6
GALLERY_FLAGGED = 12
BINS = 40


class Account(NamedTuple):
    """What became of one source's rows."""

    name: str
    removed: list[int]  # for each reason
    kept: int

    @property
    def rows_in(self) -> int:
        return sum(self.removed) + self.kept


class Distribution(NamedTuple):
    """Of one source's scores."""

    name: str
    sides: dict[str, tuple[int, float]]  # each one's number of rows and mean score
    bars: list[float]  # as shares of the highest
    low: int
    width: int


def write_report(draft: Draft, corpus: Corpus, is_published: bool) -> None:
    images, by_source = corpus.entries, defaultdict(list)
    for listed in corpus.rows:
        by_source[listed.row.source].append(listed)
    gallery = _gallery(corpus.groups)
    flagged = _flagged(corpus)
    shown = [image for group in gallery for image in group[:GALLERY_COPIES]]
    shown += [image for group in flagged.values() for image in group[:GALLERY_FLAGGED]]
    reasons = [reason for reason, _ in Counter(removal.kind for removal in corpus.removed).most_common()]
    template = jinja2.Template(
        Path(__file__).with_name("report.html").read_text(encoding="utf-8"), autoescape=True, trim_blocks=True
    )
    page = template.render(
        is_published=is_published,
        rows=len(corpus.rows),
        sides=Counter(listed.split for listed in corpus.rows),
        reasons=reasons,
        accounts=_accounts(corpus, reasons),
        notes=corpus.notes,
        definitions=DEFINITIONS,
        appearances=_appearances(corpus, by_source),
        flags=FLAGS,
        flagged=flagged,
        flagged_shown=GALLERY_FLAGGED,
        sources=sorted({image.source for image in images}),
        overlap=overlap_table(corpus.groups),
        distributions=[_distribution(name, by_source[name]) for name in sorted(by_source)],
        agreements=agreements(corpus.groups, images),
        groups=len(corpus.groups),
        gallery=gallery,
        copies=GALLERY_COPIES,
        thumbnails=dict(zip(shown, run_ahead(_thumbnail, shown), strict=True)),
    )
    write_text(draft, page)


def _accounts(corpus: Corpus, reasons: list[str]) -> list[Account]:
    """One for each source, and then their total."""
    removed = Counter((removal.entry.source, removal.kind) for removal in corpus.removed)
    kept = Counter(listed.row.source for listed in corpus.rows)
    sources = sorted({*kept, *(source for source, _ in removed)})
    accounts = [Account(name, [removed[name, reason] for reason in reasons], kept[name]) for name in sources]
    totals = [sum(removed[name, reason] for name in sources) for reason in reasons]
    return [*accounts, Account("All sources", totals, len(corpus.rows))] if len(sources) > 1 else accounts


def _appearances(corpus: Corpus, by_source: dict[str, list[ManifestRow]]) -> dict[str, list[np.ndarray]]:
    """For each source, the quartiles of each statistic among its kept images."""
    appearances = {}
    for source, rows in sorted(by_source.items()):
        if known := [corpus.statistics[row.digest] for row, *_ in rows if row.digest in corpus.statistics]:
            values = ([getattr(own, name) for own in known] for name in DEFINITIONS)
            appearances[source] = [np.percentile(column, [25, 50, 75]) for column in values]
    return appearances


def _flagged(corpus: Corpus) -> dict[str, list[Entry]]:
    """The kept images that have each flag."""
    kept = {listed.row.digest for listed in corpus.rows} & corpus.statistics.keys()
    removed = {(entry.source, entry.file) for entry, *_ in corpus.removed}
    flagged: dict[str, list[Entry]] = {flag: [] for flag in FLAGS}
    for image in sorted(corpus.entries, key=lambda image: (image.source, image.file) in removed):
        if image.digest in kept:
            kept.remove(image.digest)
            for flag in corpus.statistics[image.digest].flags:
                flagged[flag].append(image)
    return flagged


def _distribution(name: str, rows: list[ManifestRow]) -> Distribution:
    scored = [listed.row.mem for listed in rows if listed.row.mem is not None]
    low, high = axis_ends(scored)
    counts = np.histogram(scored, BINS, (low, high))[0]
    sides = {}
    for side in sorted({listed.split for listed in rows}):
        scores = [listed.row.mem for listed in rows if listed.split == side]
        sides[side] = len(scores), fmean([score for score in scores if score is not None] or [np.nan])
    bars = (counts / counts.max()).tolist() if counts.any() else []
    return Distribution(name, sides, bars, low, high - low)


def _gallery(groups: list[list[Entry]]) -> list[list[Entry]]:
    """Every combination of sources gets a turn, its largest groups first."""
    kinds = defaultdict(list)
    for group in sorted(groups, key=lambda group: (-len({image.digest for image in group}), group[0].digest)):
        kinds[frozenset(image.source for image in group)].append(group)
    turns = sorted(
        ((turn, group) for kind in kinds.values() for turn, group in enumerate(kind)), key=lambda item: item[0]
    )
    return [group for _, group in turns[:GALLERY_GROUPS]]


def _thumbnail(image: Entry) -> str:
    try:
        picture = decode(str(image.location), at_least=130)
    except UnreadableImageError:
        return ""
    picture.thumbnail((220, 130))
    picture.save(buffer := io.BytesIO(), "JPEG", quality=80)
    return base64.b64encode(buffer.getvalue()).decode()
