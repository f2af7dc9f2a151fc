"""This machine."""

from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

from pipelines.runners.base import Runner


class LocalRunner(Runner):
    """Always FnApiRunner: Beam's DirectRunner would first download Prism, with no time-out."""

    is_one_machine = True

    def __init__(self, options: PipelineOptions) -> None:
        super().__init__(FnApiRunner(), options)
        self.is_in_process = options.view_as(DirectOptions).direct_running_mode == "in_memory"

    def has_gpu(self) -> bool:
        import torch

        return torch.cuda.is_available()
