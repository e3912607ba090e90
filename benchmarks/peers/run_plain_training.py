"""run_plain_training.py FOLDER STEPS OUT: the paper's recipe written plainly. Writes its images per second."""

import os
import sys
import time
from pathlib import Path

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"

import albumentations as augmentations
import numpy as np
import timm
import torch
from PIL import Image

CHANGES = [
    augmentations.HorizontalFlip(),
    augmentations.Sharpen(),
    augmentations.Blur(),
    augmentations.MotionBlur(),
    augmentations.RandomBrightnessContrast(brightness_limit=0),
    augmentations.HueSaturationValue(),
    augmentations.CLAHE(),
    augmentations.ShiftScaleRotate(),
    augmentations.Perspective(),
    augmentations.OpticalDistortion(),
    augmentations.GridDistortion(),
]
PIPELINE = augmentations.Compose(
    [augmentations.Resize(256, 256), augmentations.Compose(CHANGES, p=0.7), augmentations.CenterCrop(224, 224)]
)


class Photos(torch.utils.data.Dataset):
    paths = sorted(Path(sys.argv[1]).iterdir())

    def __getitem__(self, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        pixels = PIPELINE(image=np.array(Image.open(self.paths[index % len(self.paths)]).convert("RGB")))["image"]
        return torch.from_numpy(pixels).permute(2, 0, 1) / 255, torch.rand(1)


if __name__ == "__main__":
    device, steps = "cuda" if torch.cuda.is_available() else "cpu", int(sys.argv[2])
    model = timm.create_model("vit_base_patch16_224_miil", num_classes=1).to(device)
    adam = torch.optim.Adam(model.parameters(), 2e-5)
    workers = min(8, len(os.sched_getaffinity(0)))
    loader = torch.utils.data.DataLoader(
        Photos(), 32, sampler=range(32 * (steps + 2)), num_workers=workers, pin_memory=device == "cuda"
    )
    for step, (images, scores) in enumerate(loader):
        loss = torch.nn.functional.mse_loss(model(images.to(device)).sigmoid(), scores.to(device))
        loss.backward()
        adam.step()
        adam.zero_grad()
        if step == 1:  # warm
            loss.item()
            start = time.perf_counter()
    loss.item()
    Path(sys.argv[3]).write_text(str(32 * steps / (time.perf_counter() - start)))
