"""Checks a plugin's range of `praisonaiagents`, and says what to install."""

from __future__ import annotations

import operator
import re
import shlex
import sys
from collections.abc import Iterable

from .calling import Misuse

CORE = "praisonaiagents"
_REQUIREMENT = re.compile(rf"(?i){CORE}(?![\w-])\s*(?:\[.*\])?([^;]*)(;.*)?")
_CLAUSE = re.compile(r"(===?|!=|~=|<=?|>=?)\s*v?(\d+(?:\.\d+)*)(\.\*)?(?:\.?[a-z]+\d*)*")
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def install_advice(error: ModuleNotFoundError, dependencies: list[str]) -> str:
    module = (error.name or "").partition(".")[0]
    if not module:
        return str(error)
    packages = [CORE] if module == CORE else _joined(dependencies) or [module]
    command = shlex.join([sys.executable, "-m", "pip", "install", *packages])
    return f"it needs the module '{error.name}', which its Python does not have. Run `{command}`"


def check_core(dependencies: Iterable[str]) -> None:
    """PraisonAI checks a range only if `packaging` is installed, which it does not require."""
    for dependency in _joined(dependencies):
        wanted = _REQUIREMENT.fullmatch(dependency)
        if wanted is None or not (clauses := wanted[1].strip(" ()")):
            continue
        if wanted[2]:
            from praisonaiagents.plugins.plugin import core_incompatibility

            if reason := core_incompatibility([dependency]):
                raise Misuse(f"it {reason}")
            continue
        from importlib import metadata

        installed = metadata.version(CORE)
        if not all(_allows(clause.strip(), installed) for clause in clauses.split(",")):
            raise Misuse(f"it requires {CORE}{clauses}, and {installed} is installed. Update one of them")


def _joined(dependencies: Iterable[str]) -> list[str]:
    """A header's commas also split a range such as `>=1,<2`."""
    joined: list[str] = []
    for item in (str(item).strip() for item in dependencies):
        if joined and item.startswith(tuple("<>=!~")):
            joined[-1] += f",{item}"
        else:
            joined.append(item)
    return joined


def _allows(clause: str, version: str) -> bool:
    parts = _CLAUSE.fullmatch(clause)
    if parts is None:
        raise Misuse(f"`{clause}` is no range of {CORE}; write it like `{CORE}>=1.2,<2`")
    sign, bound, have = parts[1], _numbers(parts[2]), _numbers(version)
    stated = parts[2].count(".") + 1
    if sign in _ORDER:
        return bool(_ORDER[sign](have, bound))
    if sign == "~=":
        return have >= bound and have[: stated - 1] == bound[: stated - 1]
    is_equal = have[:stated] == bound[:stated] if parts[3] else have == bound
    return is_equal != (sign == "!=")


def _numbers(version: str) -> list[int]:
    release = re.split(r"[^\d.]", version)[0].strip(".")
    return ([int(number) for number in release.split(".")] + [0] * 8)[:8]
