"""A recipe as users write it: a name, a TOML file, or the one line that travels in a table.

The line is `NAME key=value ...`; each `+ key=value ...` after that spells out a channel.
"""

import shlex
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from grade_cli.errors import UsageError
from grade_cli.settings import Value, spell

DEFAULT = "default"
CUSTOM = "custom"  # the base of a recipe that stands on no shipped one
MAX_CHANNELS = 16
_SHIPPED = Path(__file__).with_name("shipped")

Settings = dict[str, Value]


@dataclass(frozen=True)
class Spec:
    base: str = DEFAULT
    settings: Settings = field(default_factory=dict)  # these override the base's and every channel's
    channels: tuple[Settings, ...] = ()  # if any, in place of the base's
    summary: str = ""

    def overridden(self, settings: Mapping[str, Value]) -> "Spec":
        return replace(self, settings={**self.settings, **settings})

    def __str__(self) -> str:
        def words(settings: Settings) -> list[str]:
            return [f"{key}={shlex.quote(spell(value))}" for key, value in settings.items()]

        channels = [word for channel in self.channels for word in ("+", *words(channel))]
        return " ".join([self.base, *words(self.settings), *channels])


def shipped_names() -> list[str]:
    return sorted(path.stem for path in _SHIPPED.glob("*.toml"))


def shipped(name: str) -> Spec:
    """What a shipped recipe consists of."""
    if name == CUSTOM:
        return Spec(CUSTOM, channels=({},))
    if name not in shipped_names():
        raise UsageError(
            f"there is no recipe called {name!r}; choose from {', '.join(shipped_names())}, "
            "or name a file that ends in .toml."
        )
    return _read_toml(_SHIPPED / f"{name}.toml")


def read_spec(text: str) -> Spec:
    """What `--recipe` names: a TOML file, or a recipe line."""
    return _read_toml(Path(text)) if text.lower().endswith(".toml") else parse_line(text)


def parse_line(line: str) -> Spec:
    try:
        base, *words = shlex.split(line)
    except ValueError as error:
        raise UsageError(f"the recipe {line!r} cannot be read; write it as NAME key=value ...") from error
    tables: list[Settings] = [{}]
    for word in words:
        if word == "+":
            tables.append({})
        else:
            tables[-1].update([parse_assignment(word)])
    return Spec(base.lower(), tables[0], tuple(tables[1:]))


def parse_assignment(word: str) -> tuple[str, str]:
    key, equals, value = word.partition("=")
    if not (key and equals):
        raise UsageError(f"{word!r} is not a setting; write it as key=value.")
    return key.strip().lower().replace("-", "_"), value.strip()


def from_table(table: Mapping[str, Any]) -> Spec:
    """From the shape that TOML files and model files share."""
    settings = dict(table)
    base, summary = str(settings.pop("base", CUSTOM)), str(settings.pop("summary", ""))
    channels = settings.pop("channel", [])
    if not isinstance(channels, list) or not all(isinstance(channel, dict) for channel in channels):
        raise UsageError("each channel must be a table under a line [[channel]].")
    for each in (settings, *channels):
        for key, value in each.items():
            if not isinstance(value, Value):
                raise UsageError(f"{key} must be one number, one quoted word, true or false.")
    return Spec(base.lower(), settings, tuple(channels), summary)


def _read_toml(path: Path) -> Spec:
    try:
        return from_table(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise UsageError(f"cannot read the recipe {path}: {error.strerror}. Check the path.") from error
    except (ValueError, UsageError) as error:
        raise UsageError(
            f"{path} is not a recipe: {str(error).rstrip('.')}. "
            "`grade-cli recipes lei2014` prints an example."
        ) from error
