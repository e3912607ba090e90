"""The works that a model card cites."""

from collections.abc import Iterable
from typing import NamedTuple

from vitmem_data.sources.names import source_word


class Work(NamedTuple):
    short: str
    reference: str


PAPER = Work(
    "Hagen & Espeseth, 2023",
    "Hagen, T., & Espeseth, T. (2023). Image memorability prediction with vision transformers. arXiv:2301.08647.",
)
BACKBONES = {  # by a part of their names; the first that fits
    "siglip2": Work(
        "Tschannen et al., 2025",
        "Tschannen, M., et al. (2025). SigLIP 2: Multilingual vision-language encoders with improved semantic "
        "understanding, localization, and dense features. arXiv:2502.14786.",
    ),
    "siglip": Work(
        "Zhai et al., 2023",
        "Zhai, X., Mustafa, B., Kolesnikov, A., & Beyer, L. (2023). Sigmoid loss for language image pre-training. "
        "arXiv:2303.15343.",
    ),
    "dinov2": Work(
        "Oquab et al., 2023",
        "Oquab, M., et al. (2023). DINOv2: Learning robust visual features without supervision. arXiv:2304.07193.",
    ),
    "miil": Work(
        "Ridnik et al., 2021",
        "Ridnik, T., Ben-Baruch, E., Noy, A., & Zelnik-Manor, L. (2021). ImageNet-21K pretraining for the masses. "
        "arXiv:2104.10972.",
    ),
}
SOURCES = {
    "lamem": Work(
        "Khosla et al., 2015",
        "Khosla, A., Raju, A. S., Torralba, A., & Oliva, A. (2015). Understanding and predicting image memorability "
        "at a large scale. ICCV, 2390–2398. doi:10.1109/ICCV.2015.275",
    ),
    "memcat": Work(
        "Goetschalckx & Wagemans, 2019",
        "Goetschalckx, L., & Wagemans, J. (2019). MemCat: A new category-based image set quantified on memorability. "
        "PeerJ, 7, e8169. doi:10.7717/peerj.8169",
    ),
    "isola": Work(
        "Isola et al., 2011",
        "Isola, P., Xiao, J., Torralba, A., & Oliva, A. (2011). What makes an image memorable? CVPR, 145–152. "
        "doi:10.1109/CVPR.2011.5995721",
    ),
    "figrim": Work(
        "Bylinskii et al., 2015",
        "Bylinskii, Z., Isola, P., Bainbridge, C., Torralba, A., & Oliva, A. (2015). Intrinsic and extrinsic effects "
        "on image memorability. Vision Research, 116, 165–178. doi:10.1016/j.visres.2015.03.005",
    ),
    "things": Work(
        "Kramer et al., 2023",
        "Kramer, M. A., Hebart, M. N., Baker, C. I., & Bainbridge, W. A. (2023). The features underlying the "
        "memorability of objects. Science Advances, 9(17), eadd2981. doi:10.1126/sciadv.add2981",
    ),
}


def works_behind(backbone: str, sources: Iterable[str]) -> tuple[list[Work], list[Work]]:
    """For the backbone, and for the published sets among the sources."""
    words = {*map(source_word, sources)}
    for_backbone = [work for part, work in BACKBONES.items() if part in backbone][:1]
    return for_backbone, sorted(work for name, work in SOURCES.items() if source_word(name) in words)
