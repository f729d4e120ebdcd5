import pytest

from support.engines import Comparison, compare_with_engines
from support.foreign_forms import FORMIO, SURVEY


@pytest.mark.slow
def test_the_real_engines_show_require_and_calculate_the_same():
    comparisons = [Comparison(file, runs=40) for file in (SURVEY, FORMIO)]
    compare_with_engines(comparisons)
    for comparison in comparisons:
        assert comparison.definition.losses == ()
        assert list({each.split()[0]: each for each in comparison.differences}.values()) == []
        outcomes = ("visible: True", "visible: False", "required: True", "required: False", "calculated")
        assert min(comparison.counts[each] for each in outcomes) > 250
