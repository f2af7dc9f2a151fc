"""A source distribution of the running code, for workers that do not have it.

It is made from the imported packages, so an installed wheel serves as well as a checkout.
"""

import io
import json
import tarfile
from importlib import metadata, resources
from pathlib import Path

from schemas.errors import InputError

_PACKAGES = ("schemas", "cgm_core", "pipelines")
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
        version = metadata.version("cgm")
    except metadata.PackageNotFoundError:
        raise InputError("to stage this package for the workers, pip install it first") from None
    dependencies = [line for line in metadata.requires("cgm") or [] if "extra ==" not in line]
    written = {
        "pyproject.toml": _PYPROJECT.format(version=version, dependencies=json.dumps(dependencies)),
        "PKG-INFO": f"Metadata-Version: 2.2\nName: cgm\nVersion: {version}\n",
    }
    root = f"cgm-{version}"
    path = folder / f"{root}.tar.gz"
    with tarfile.open(path, "w:gz", compresslevel=1, dereference=True) as archive:
        for package in _PACKAGES:
            archive.add(str(resources.files(package)), f"{root}/{package}", filter=_without_caches)
        for name, text in written.items():
            member = tarfile.TarInfo(f"{root}/{name}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return path


def _without_caches(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    return None if member.name.endswith("__pycache__") else member
