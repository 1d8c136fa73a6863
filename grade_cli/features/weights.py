"""Where a pretrained network's weights lie: on the Hugging Face hub, or in a folder of the user's.

A folder's path may name a person or a project, so whatever is shared calls it by a label, NAME@DIGEST.
"""

import json
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from grade_cli.errors import GradeError, UsageError
from grade_cli.features.view import Floats
from grade_cli.storage.atomic import replacing
from grade_cli.storage.cache import file_digest, key_of

CONFIG = "config.json"
SCALING = "preprocessor_config.json"
# Weights in other formats are pickles, which can run code.
_FILES = (CONFIG, SCALING, "*.safetensors", "*.safetensors.index.json")
_HUB_SECONDS = 5  # to answer at all; a firewall often drops requests without a word
_LABEL_DIGITS = 12
_LABEL = re.compile(rf"([^/]*)@([0-9a-f]{{{_LABEL_DIGITS}}})")


def locate(backbone: str, revision: str) -> tuple[Path, str]:
    """The folder that a path, a label or a hub name stands for, and the revision of a hub model."""
    if Path(backbone).is_dir():
        return Path(backbone).resolve(), ""
    if labelled := _LABEL.fullmatch(backbone):
        return _recall(*labelled.groups()), ""
    folder = _fetch(backbone, revision)
    return folder, folder.name


@cache
def weights_digest(folder: Path) -> str:
    if not any(folder.glob("*.safetensors")):
        raise UsageError(f"the backbone {folder} has no .safetensors weights. Save it with save_pretrained.")
    return key_of(*(file_digest(path) for pattern in _FILES for path in sorted(folder.glob(pattern))))


def read_settings(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise UsageError(
            f"the backbone {path.parent} has no readable {path.name}. Copy it from where the weights came."
        ) from error


@cache
def scaling(folder: Path) -> tuple[Floats, Floats]:
    """The mean and deviation of each colour that the network was trained with, or else ImageNet's."""
    given = read_settings(folder / SCALING) if (folder / SCALING).exists() else {}
    mean = np.array(given.get("image_mean", (0.485, 0.456, 0.406)), np.float32)
    return mean, np.array(given.get("image_std", (0.229, 0.224, 0.225)), np.float32)


def label(folder: Path, digest: str) -> str:
    return f"{folder.name}@{digest[:_LABEL_DIGITS]}"


def remember(folder: Path) -> None:
    """So that its label finds it again on this account."""
    with suppress(OSError, GradeError):  # with a read-only home, --backbone must be given again
        note = _notes(weights_digest(folder)) / key_of(folder)
        if not note.exists():
            with replacing(note, durable=False) as file:
                file.write(os.fsencode(folder))


def _recall(name: str, digest: str) -> Path:
    folders = [Path(name).resolve()]
    with suppress(OSError):
        folders += [Path(os.fsdecode(note.read_bytes())) for note in sorted(_notes(digest).glob("[!.]*"))]
    for folder in folders:
        with suppress(OSError, UsageError):  # it has moved since
            if weights_digest(folder).startswith(digest):
                return folder
    raise UsageError(
        f"the weights of the folder {name} cannot be found here, or are not those that were trained with. "
        "Say where they lie with --backbone FOLDER."
    )


def _notes(digest: str) -> Path:
    """A file for each folder that has held these weights, beside the weights that come from the hub."""
    from huggingface_hub import cached_assets_path

    return Path(cached_assets_path("grade-cli", "backbones", digest[:_LABEL_DIGITS]))


@cache
def _fetch(name: str, revision: str) -> Path:
    """The network is used only if the hub's cache lacks a file, as when another program has filled it."""
    for offline in (True, False):
        try:
            with _quiet_hub():
                folder = _snapshot(name, revision or None, offline=offline)
        except Exception as error:  # the client raises its HTTP library's errors as well as its own
            cause = type(error).__name__
        else:
            if not (cause := _lack(name, folder)):
                return folder
    raise UsageError(
        f"the backbone {name} is not a folder and could not be fetched ({cause}). Check the name and the "
        f"connection. Or, on another computer, download {CONFIG}, {SCALING} and model.safetensors from "
        f"https://huggingface.co/{name}/tree/{revision or 'main'}, put them in one folder here, "
        "and give it with --backbone FOLDER."
    )


def _snapshot(name: str, revision: str | None, *, offline: bool) -> Path:
    from huggingface_hub import hf_hub_download, model_info, snapshot_download
    from huggingface_hub.errors import EntryNotFoundError

    if not offline:
        model_info(name, revision=revision, timeout=_HUB_SECONDS)  # the download itself would wait for ever
    files = list(_FILES)
    folder = Path(snapshot_download(name, revision=revision, allow_patterns=files, local_files_only=offline))
    if not offline and not (folder / SCALING).exists():
        with suppress(EntryNotFoundError):  # if the model has none, the cache notes that
            hf_hub_download(name, SCALING, revision=folder.name)
    return folder


@contextmanager
def _quiet_hub() -> Iterator[None]:
    """No progress bars, and no advice to log in. A caller in Python gets her own settings back."""
    from huggingface_hub.utils.tqdm import (
        are_progress_bars_disabled,
        disable_progress_bars,
        enable_progress_bars,
    )

    logger = logging.getLogger("huggingface_hub")
    level, bars = logger.level, not are_progress_bars_disabled()
    logger.setLevel(logging.CRITICAL)
    if bars:
        disable_progress_bars()
    try:
        yield
    finally:
        logger.setLevel(level)
        if bars:
            enable_progress_bars()


def _lack(name: str, folder: Path) -> str:
    from huggingface_hub import try_to_load_from_cache

    if not any(folder.glob("*.safetensors")):
        return "no safetensors weights"
    for file in (CONFIG, SCALING):
        if try_to_load_from_cache(name, file, revision=folder.name) is None:  # nor known not to exist
            return f"no {file}"
    return ""
