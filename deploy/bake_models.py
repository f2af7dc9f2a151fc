"""Download the default checkpoint's backbones, and any others named, into the image."""

import sys

from transformers import AutoModel

from cgm_core import Rewriter
from cgm_core.checkpoint.hub import Pretrained, fetch


def bake(name: str) -> None:
    if not any(fetch(name).glob("*.safetensors")):
        # A backbone must have safetensors, but a metric's encoder may be older than they are.
        Pretrained(name).model(AutoModel)


if __name__ == "__main__":
    Rewriter.load(device="cpu")
    for name in filter(None, ",".join(sys.argv[1:]).split(",")):
        bake(name.strip())
