from dataclasses import dataclass
from typing import Annotated, Literal, NotRequired, TypedDict

import pytest
from ansible_collections.debuglab.cuda.plugins.module_utils.shapes import Text, load, validation_error


@dataclass(frozen=True)
class Gpu:
    index: int
    modes: tuple[Literal["ecc", "mig"], ...] = ()
    watts: float | None = None


class Host(TypedDict):
    gpus: list[Gpu]
    port: NotRequired[Annotated[str, Text("a port", int)]]


def test_a_typed_dict_keeps_other_keys_and_a_dataclass_drops_them():
    data = {"gpus": [{"index": 0, "modes": ["mig"], "watts": 300, "later": 1}], "later": 2}
    assert load(Host, data) == {"gpus": [Gpu(0, ("mig",), 300)], "later": 2}


@pytest.mark.parametrize(
    ("host", "fault"),
    [
        ([], "a is not a mapping"),
        ({}, "a > gpus is missing"),
        ({"gpus": [{"index": 0}, {}]}, "a > gpus > item 2 > index is missing"),
        ({"gpus": [{"index": 0, "watts": "x"}]}, "a > gpus > item 1 > watts is not a number"),
        (
            {"gpus": [{"index": 0, "modes": [[]]}]},
            "a > gpus > item 1 > modes > item 1 is not one of ecc, mig",
        ),
        ({"gpus": [], "port": "x"}, "a > port is not a port"),
        ({"gpus": [], "port": "22"}, None),
    ],
)
def test_an_error_names_the_path_of_the_fault(host, fault):
    assert validation_error(dict[str, Host], {"a": host}) == fault
