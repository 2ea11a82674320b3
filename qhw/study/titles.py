"""The words in which a report writes the keys of results.csv."""

import re

from qhw.adapters.registry import ADAPTERS
from qhw.study.records import Entry
from qhw.verdicts.words import SOURCE_TITLES

_MITIGATIONS = {
    "readout": "readout correction",
    "zne": "extrapolation",
    "zne-linear": "linear extrapolation",
    "zne-exponential": "exponential extrapolation",
    "rescale": "rescaling",
    "pec": "error cancellation",
    "twirl": "twirling",
    "dd": "decoupling",
    "dd-xy4": "XY4 decoupling",
    "noise-aware": "noise-aware training",
}


def model_title(entry: Entry) -> str:
    """A name that the user chose stays as it is."""
    if entry.model not in ADAPTERS:
        return entry.variant if entry.title == "Model" else f"{entry.title}: {entry.variant}"
    first, space, rest = entry.variant.partition(" ")  # a sweep's values follow a space
    titles = ADAPTERS[entry.model].TITLES
    if first.partition("/")[0] not in titles:
        return f"{entry.title}: {entry.variant}"
    parts = filter(None, (titles.get(part, part) for part in first.split("/")))
    variant = (", ".join(parts) + space + rest).strip()
    return f"{entry.title}: {variant}" if variant else entry.title


def control_title(entry: Entry, name: str) -> str:
    """What follows a slash only repeats the model's variant."""
    titles = ADAPTERS[entry.model].TITLES if entry.model in ADAPTERS else {}
    return titles.get(name.partition("/")[0]) or name


def mitigation_title(joined: str) -> str:
    names = joined.split("+")
    titled = (re.sub(r"^[\w-]+", lambda at: _MITIGATIONS.get(at[0], at[0]), n) for n in names)
    return " and ".join(titled)


def source_title(source: str) -> str:
    return SOURCE_TITLES.get(source, source)
