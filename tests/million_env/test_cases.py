from pathlib import Path

import pytest

import million_env
from tests.cases import cases_in, check_case


@pytest.mark.parametrize("case", cases_in(Path(__file__).with_name("cases")))
def test_million_rule_case(case):
    for seed in range(3):
        check_case(million_env, case, seed)
