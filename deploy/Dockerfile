# One image for Dataflow's workers, with or without a GPU, and for the Flex Template's launcher.
# Dataflow's workers are x86, whatever builds the image. From the repository's root:
#   docker build --platform linux/amd64 --file deploy/Dockerfile --tag IMAGE .
# It is linted, and has never been built.

# Whatever submits a job must have this version of Beam, and Python 3.11.
ARG BEAM_VERSION=2.78.0

FROM apache/beam_python3.11_sdk:${BEAM_VERSION} AS beam

# hadolint ignore=DL3007
FROM gcr.io/dataflow-templates-base/python311-template-launcher-base:latest AS launcher

# PyTorch's wheels bring their own CUDA libraries; Dataflow mounts the driver.
FROM python:3.11-slim-bookworm
# Torch would compile a few CUDA kernels at their first use, and there is no compiler here.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    TORCH_DISABLE_NATIVE_JIT=1 \
    HF_HOME=/opt/cgm/models

COPY --from=beam /opt/apache/beam /opt/apache/beam
COPY --from=launcher /opt/google/dataflow/python_template_launcher /opt/google/dataflow/

WORKDIR /opt/cgm/source
ARG BEAM_VERSION
# The large layer first, so that a change of code does not rebuild it.
COPY constraints.txt ./
# PyPI's torch is built for CUDA 13, which needs driver 580. A CUDA 12 build runs on 525 and later.
ARG TORCH_BUILD=cu126
RUN pip install --no-cache-dir --requirement constraints.txt \
        --index-url "https://download.pytorch.org/whl/${TORCH_BUILD}" \
    && pip install --no-cache-dir "apache-beam[gcp]==${BEAM_VERSION}"
COPY pyproject.toml setup.py MANIFEST.in README.md ./
COPY schemas schemas
COPY cgm_core cgm_core
COPY pipelines pipelines
RUN pip install --no-cache-dir --constraint constraints.txt ".[gcp]" && pip check

WORKDIR /opt/cgm
COPY deploy/bake_models.py deploy/launch.py ./
# Hub ids, separated by commas: the backbones of your own checkpoint, or the metrics' encoders.
ARG MORE_MODELS=""
RUN python bake_models.py "${MORE_MODELS}"

ENV HF_HUB_OFFLINE=1 \
    FLEX_TEMPLATE_PYTHON_PY_FILE=/opt/cgm/launch.py
ENTRYPOINT ["/opt/apache/beam/boot"]
