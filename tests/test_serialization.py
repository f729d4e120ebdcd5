from typing import Annotated

import pytest
from msgspec import Meta

from formside import serialization
from formside.problems import Invalid


@pytest.mark.parametrize(
    ("value", "shape", "cause"),
    [
        ({}, Annotated[dict[str, int], Meta(min_length=1)], "length >= 1"),
        ([], Annotated[list[int], Meta(min_length=1)], "length >= 1"),
    ],
)
def test_a_refusal_that_we_have_no_words_for_is_given_in_msgspecs(value, shape, cause):
    with pytest.raises(Invalid) as refused:
        serialization.parse({"first": value, "second": value}, dict[str, shape])
    assert [(error.path, cause in error.message) for error in refused.value.errors] == [
        ("first", True),
        ("second", True),
    ]
