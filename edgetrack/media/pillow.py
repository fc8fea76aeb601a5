"""Load Pillow on first use."""

from types import ModuleType

from edgetrack.system.errors import EdgetrackError


def load_pillow(error_type: type[EdgetrackError]) -> ModuleType:
    """Return PIL.Image."""
    try:
        from PIL import Image
    except ImportError as error:
        hint = "run pip install pillow, or on a Raspberry Pi, sudo apt install python3-pil"
        raise error_type(f"this needs Pillow ({error})", hint) from error
    return Image
