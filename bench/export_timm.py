"""Converts pretrained timm classifiers to float .tflite files with channels-last input.

Needs `pip install timm litert-torch`. Each model takes `--normalize imagenet`.
"""

import argparse
from pathlib import Path

import litert_torch
import timm
import torch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="+", help="such as resnet18.a1_in1k")
    options = parser.parse_args()
    for name in options.names:
        network = timm.create_model(f"hf_hub:timm/{name}", pretrained=True)
        channels, height, width = network.pretrained_cfg["input_size"]
        wrapped = litert_torch.to_channel_last_io(network, args=[0]).eval()
        converted = litert_torch.convert(wrapped, (torch.zeros(1, height, width, channels),))
        converted.export(str(options.folder / f"{name.partition('.')[0]}.tflite"))


if __name__ == "__main__":
    main()
