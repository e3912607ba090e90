"""The arithmetic of the image statistics. A build does it for every image, so it stays in OpenCV and small types."""

from functools import lru_cache

import cv2
import numpy as np
from PIL import Image
from scipy import fft

ROUNDING = 2  # what whole levels alone put into a second derivative


def reduced(picture: Image.Image, side: int) -> np.ndarray:
    """Without a side above `side`. Smoothing and then sampling is close to Pillow's bicubic reduction, and faster."""
    size = min(picture.width, side), min(picture.height, side)
    if max(picture.size) >= 4 * side:  # a panorama would need very long kernels
        picture = picture.reduce((max(picture.width // (2 * side), 1), max(picture.height // (2 * side), 1)))
    across, down = _cubic_kernel(picture.width / size[0]), _cubic_kernel(picture.height / size[1])
    smooth = cv2.sepFilter2D(np.asarray(picture), -1, across, down, borderType=cv2.BORDER_REFLECT)
    return cv2.resize(smooth, size, interpolation=cv2.INTER_CUBIC)


@lru_cache(1024)
def _cubic_kernel(scale: float) -> np.ndarray:
    """Keys's kernel, as wide as the pixels of the reduced image."""
    reach = int(np.ceil(2 * scale)) - 1
    x = np.abs(np.arange(-reach, reach + 1)) / scale
    weights = np.where(x < 1, np.polyval([1.5, -2.5, 0, 1], x), np.polyval([-0.5, 2.5, -4, 2], x))
    return weights / weights.sum()


def mean_and_spread(values: np.ndarray) -> tuple[float, float]:
    mean, spread = cv2.meanStdDev(values)
    return mean.item(), spread.item()


def levels_below(shares: list[float], pixels: np.ndarray, channel: int = 0) -> np.ndarray:
    """For each share, the level from 0 to 1 below which that share of the pixels lies."""
    counts = cv2.calcHist([pixels], [channel], None, [256], [0, 256]).cumsum(dtype=float)
    return np.searchsorted(counts / counts[-1], shares) / 255


def colourfulness(pixels: np.ndarray) -> float:
    red, green, blue = (channel.astype(np.int16) for channel in cv2.split(pixels))
    red_green, yellow_blue = mean_and_spread(red - green), np.divide(mean_and_spread(red + green - 2 * blue), 2)
    mean, spread = np.hypot(red_green, yellow_blue)
    return float(spread + 0.3 * mean)


def mean_frequency(grey: np.ndarray) -> float:
    window, weights = _spectrum_layout(*grey.shape)
    levels = grey.astype(np.float32)
    levels -= mean_and_spread(grey)[0]
    levels *= window
    squares = np.square(fft.rfft2(levels).view(np.float32))  # of the real and the imaginary parts, side by side
    power, moment = np.einsum("yx,kyx->k", squares, weights)
    return float(moment / max(power, 1e-9))


@lru_cache(8)
def _spectrum_layout(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """A window that keeps the image's own edges out of its spectrum, and weights for the power and its moment."""
    window = np.outer(np.hanning(height), np.hanning(width))
    across = fft.rfftfreq(width, 1 / width).repeat(2)
    frequencies = np.hypot(fft.fftfreq(height, 1 / height)[:, None], across)
    counts = (frequencies > 0) * np.where((across == 0) | (across == width / 2), 1, 2)  # most stand for a mirror image
    return window.astype(np.float32), np.array([counts, counts * frequencies], np.float32)


def sharpness(grey: np.ndarray) -> float:
    """How abruptly the strongest edges set in: the second derivative over the first, whatever their contrast."""
    if min(grey.shape) < 3:
        return 1.0
    ratios = []
    for lines in (grey, cv2.transpose(grey)):
        slopes = cv2.subtract(lines[1:], lines[:-1], dtype=cv2.CV_16S)
        first, second = cv2.absdiff(lines[1:], lines[:-1]), cv2.absdiff(slopes[1:], slopes[:-1])
        ratios.append((_strongest(second) - ROUNDING) / max(_strongest(first), ROUNDING))
    return max(ratios)


def _strongest(changes: np.ndarray) -> float:
    """The mean of the largest 0.2%."""
    count = max(changes.size // 500, 1)
    floor = np.sort(changes.max(axis=0))[-count]  # at least `count` changes reach it, so the rest need no sorting
    return float(np.sort(np.extract(changes >= floor, changes).astype(np.int16))[-count:].sum() / count)
