"""How a model is doing, as its child process tells the supervisor and the supervisor tells everyone else."""

from typing import Literal

from msgspec import Struct

from formside.i18n import _

Stage = Literal["absent", "stopped", "downloading", "converting", "loading", "ready", "failed"]


class ModelProgress(Struct, frozen=True):
    stage: Stage
    percent: int | None = None
    cause: str = ""

    def describe(self) -> str:
        match self.stage:
            case "absent":
                return _("The model is not on this server yet.")
            case "stopped":
                return _("The model starts when it is first needed.")
            case "downloading" if self.percent is None:
                return _("Downloading the model.")
            case "downloading":
                return _("Downloading the model: %(percent)d%%.", percent=self.percent)
            case "converting" if self.percent is None:
                return _("Converting the model.")
            case "converting":
                return _("Converting the model: %(percent)d%%.", percent=self.percent)
            case "loading":
                return _("Loading the model.")
            case "ready":
                return _("The model is ready.")
            case "failed":
                return _("The model is not available. %(cause)s", cause=self.cause)


class ModelEndpoint(Struct, frozen=True):
    url: str
    api_key: str


class ChildReport(Struct, frozen=True):
    """One line of the child's output. `served` comes with the stage `ready`."""

    progress: ModelProgress
    served: ModelEndpoint | None = None


class ModelFailed(Exception):
    """A model could not be started. The text is the cause, in one line that someone can act on."""
