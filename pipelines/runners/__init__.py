"""Where a job runs. Beam's flags choose, and the stages are the same everywhere."""

from pipelines.runners.base import Runner
from pipelines.runners.choosing import HintSettings, choose_runner

__all__ = ["HintSettings", "Runner", "choose_runner"]
