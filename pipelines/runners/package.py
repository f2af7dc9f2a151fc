"""A source distribution of the running code, for workers that do not have it.

It is made from the imported packages, so an installed wheel serves as well as a checkout.
"""

import io
import json
import sys
import tarfile
from importlib import metadata, resources
from pathlib import Path

from pipelines.run.code import PACKAGES, VERSION
from schemas.errors import InputError

_PYPROJECT = """\
[build-system]
requires = ["setuptools>=77"]
build-backend = "setuptools.build_meta"

[project]
name = "cgm"
version = "{version}"
dependencies = {dependencies}

[tool.setuptools.packages.find]

[tool.setuptools.package-data]
"*" = ["*"]
"""


def write_sdist(folder: Path) -> Path:
    try:
        required = [line for line in metadata.requires("cgm") or [] if "extra ==" not in line]
    except metadata.PackageNotFoundError:
        raise InputError("to stage this package for the workers, pip install it first") from None
    dependencies = [*required, _cpu_torch()]
    written = {
        "pyproject.toml": _PYPROJECT.format(version=VERSION, dependencies=json.dumps(dependencies)),
        "PKG-INFO": f"Metadata-Version: 2.2\nName: cgm\nVersion: {VERSION}\n",
    }
    root = f"cgm-{VERSION}"
    path = folder / f"{root}.tar.gz"
    with tarfile.open(path, "w:gz", compresslevel=1, dereference=True) as archive:
        for package in PACKAGES:
            archive.add(str(resources.files(package)), f"{root}/{package}", filter=_without_caches)
        for name, text in written.items():
            member = tarfile.TarInfo(f"{root}/{name}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return path


def _cpu_torch() -> str:
    """Workers without an image have no GPU, and PyPI's torch brings gigabytes of CUDA.

    They have the launcher's Python, and get its release of torch.
    """
    release, python = metadata.version("torch").partition("+")[0], f"cp3{sys.version_info.minor}"
    wheel = f"torch-{release}%2Bcpu-{python}-{python}-manylinux_2_28_x86_64.whl"
    return f"torch @ https://download.pytorch.org/whl/cpu/{wheel} ; platform_machine == 'x86_64'"


def _without_caches(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    return None if member.name.endswith("__pycache__") else member
