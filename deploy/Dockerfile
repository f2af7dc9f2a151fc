# One image for Dataflow's workers, with or without a GPU, and for the Flex Template's launcher.
# From the repository's root:  docker build --file deploy/Dockerfile --tag IMAGE .
# It is linted, and has never been built.

# Whatever submits a job must have this version of Beam, and Python 3.11.
ARG BEAM_VERSION=2.78.0

FROM apache/beam_python3.11_sdk:${BEAM_VERSION} AS beam

# hadolint ignore=DL3007
FROM gcr.io/dataflow-templates-base/python311-template-launcher-base:latest AS launcher

# PyTorch's wheels bring their own CUDA libraries; Dataflow mounts the driver.
FROM python:3.11-slim-bookworm
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    HF_HOME=/opt/cgm/models

COPY --from=beam /opt/apache/beam /opt/apache/beam
COPY --from=launcher /opt/google/dataflow/python_template_launcher /opt/google/dataflow/

WORKDIR /opt/cgm/source
ARG BEAM_VERSION
# The large layer first, so that a change of code does not rebuild it.
COPY constraints.txt ./
RUN pip install --no-cache-dir --requirement constraints.txt "apache-beam[gcp]==${BEAM_VERSION}"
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
