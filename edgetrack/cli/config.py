"""Read the settings file, and combine it with the flags."""

from pathlib import Path
from typing import Any

from edgetrack.outputs.table_file import STANDARD_OUTPUT
from edgetrack.pipeline import values
from edgetrack.pipeline.settings import (
    DEFINITIONS,
    PICK_KEYS,
    SOURCES,
    Settings,
    SettingsError,
    check_together,
    flag,
    read_setting,
)

MAX_FILE_BYTES = 2**16
_NO_SECTIONS = "; the file has no [sections], so put every key at the top level"


def combine(flags: dict[str, object], file: Path | None) -> Settings:
    """Check the flags that were given and the file, and let the flags win."""
    given = {key: read_setting(key, value, flag(key)) for key, value in flags.items()}
    stored = read_file(file) if file else {}
    if _sources(given):
        # The size, rate and lens of the file's camera say nothing of a clip.
        replaced = SOURCES if _sources(stored) in ([], _sources(given)) else (*SOURCES, "size", "rate", "fov")
        stored = {key: value for key, value in stored.items() if key not in replaced}
    if given.keys() & PICK_KEYS:
        stored = {key: value for key, value in stored.items() if key not in PICK_KEYS}
    if "preset" in given:
        stored.pop("components", None)

    chosen = stored | given
    sources = _sources(chosen)
    if not sources and file:
        raise SettingsError(f"{file} names no source", "add camera = 0, or give --camera, --replay PATH or --demo")
    if not sources:
        raise SettingsError("choose a source: --camera, --replay PATH or --demo")
    if len(sources) > 1:
        place, names = ("", map(flag, sources)) if _sources(given) else (f"{file}: ", iter(sources))
        raise SettingsError(f"{place}choose one source, not {' and '.join(names)}")
    for key in given:
        if sources[0] not in (suited := _suited_sources(key)):
            raise SettingsError(f"{flag(key)} works only with {' or '.join(map(flag, suited))}")
    settings = Settings(**chosen, flags=frozenset(given), file=file)
    check_together(settings)
    return settings


def _suited_sources(key: str) -> tuple[str, ...]:
    group = DEFINITIONS[key].group
    return ("camera", "replay") if key in ("size", "rate") else (group,) if group in SOURCES else SOURCES


def read_file(file: Path) -> dict[str, Any]:
    stored = {}
    for key, value in _parse(file).items():
        if key not in DEFINITIONS:
            hint = values.suggestion(key, DEFINITIONS)
            raise SettingsError(f"{file}: unknown key {key!r:.100}{_NO_SECTIONS if isinstance(value, dict) else hint}")
        if isinstance(value, dict):
            raise SettingsError(f"{file}: [{key}] is a section{_NO_SECTIONS}")
        read = read_setting(key, value, f"{file}: {key}")
        if key == "load":
            read = tuple(file.parent / path for path in read)
        stored[key] = file.parent / read if isinstance(read, Path) and read != STANDARD_OUTPUT else read
    return stored


def _parse(file: Path) -> dict[str, Any]:
    import tomllib

    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise SettingsError(f"{file} is too large for a settings file: the limit is {MAX_FILE_BYTES} bytes")
        return tomllib.loads(data.decode("utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"cannot read {file}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise SettingsError(f"{file} is not UTF-8 text", "save it as UTF-8") from error
    except RecursionError as error:
        raise SettingsError(f"{file} has lists nested too deeply") from error
    except ValueError as error:
        raise SettingsError(f'{file} is not valid TOML: {error}; lines look like method = "fields"') from error


def _sources(chosen: dict[str, Any]) -> list[str]:
    return [key for key in SOURCES if chosen.get(key, False) is not False]  # Camera 0 is a choice too.
