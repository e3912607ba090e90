"""run_imagededup.py FOLDER PAIRS.csv: imagededup's CNN method, with timm's weights for its MobileNetV3-small."""

import csv
import sys
from pathlib import Path
from unittest.mock import patch

import timm
import torchvision

with patch("torchvision.models.mobilenet_v3_small", return_value=torchvision.models.mobilenet_v3_small()):
    from imagededup.methods import CNN  # importing it would download torchvision's weights
    from imagededup.utils import CustomModel
    from imagededup.utils.models import MobilenetV3

net = timm.create_model("mobilenetv3_small_100.lamb_in1k", pretrained=True).eval()
net.forward_head = lambda features: features.mean((2, 3))
finder = CNN(verbose=False, model_config=CustomModel("timm", net, MobilenetV3.transform))
found = finder.find_duplicates(sys.argv[1], min_similarity_threshold=0.8, scores=True)
with Path(sys.argv[2]).open("w", newline="") as file:
    rows = [(a, b, score) for a, matches in found.items() for b, score in matches]
    csv.writer(file).writerows([("image_a", "image_b", "score"), *rows])
