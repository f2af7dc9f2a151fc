"""Download the shipped checkpoint's backbones, and any others named, into the image."""

import sys

from cgm_core import Rewriter
from cgm_core.checkpoint.hub import fetch

if __name__ == "__main__":
    Rewriter.load(device="cpu")
    for name in filter(None, ",".join(sys.argv[1:]).split(",")):
        fetch(name.strip())
