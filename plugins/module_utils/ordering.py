"""Sorts kernel releases and package versions by the numbers in them."""

from __future__ import annotations

import re


def natural_order(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]{1,18}", text)]
