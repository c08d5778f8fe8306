"""What kind of place the app runs in, for the `environment` segment and for asking consent."""

from __future__ import annotations

import os
import sys

_CONTAINER_FILES = ("/.dockerenv", "/run/.containerenv")  # Docker's and Podman's
_CONTAINER_VARIABLES = (
    "KUBERNETES_SERVICE_HOST",
    "AWS_LAMBDA_FUNCTION_NAME",
    "ECS_CONTAINER_METADATA_URI_V4",  # Amazon ECS
    "K_SERVICE",  # Google Cloud Run
    "CLOUD_RUN_JOB",
    "APPTAINER_CONTAINER",
    "SINGULARITY_CONTAINER",
)


def environment() -> str:
    """Return the value of the `environment` segment. A notebook in a container is a notebook."""
    if is_notebook():
        return "notebook"
    return "container" if _is_container() else "machine"


def is_notebook() -> bool:
    """Tell whether this process is a Jupyter kernel, as it is in Colab and in editors' notebooks.

    That IPython is imported proves nothing, as libraries import it. Only a kernel's shell has the
    attribute `kernel`; the shell of `ipython` in a terminal does not.
    """
    get_shell = getattr(sys.modules.get("IPython"), "get_ipython", None)
    return get_shell is not None and hasattr(get_shell(), "kernel")


def _is_container() -> bool:
    # LXC and systemd-nspawn set `container`. So does Flatpak, whose apps are on a person's desktop.
    if os.environ.get("container", "") not in ("", "flatpak"):  # noqa: SIM112
        return True
    has_variable = any(map(os.environ.get, _CONTAINER_VARIABLES))
    return has_variable or any(map(os.path.exists, _CONTAINER_FILES))
