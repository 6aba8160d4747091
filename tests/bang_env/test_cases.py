from pathlib import Path

import pytest

import bang_env
from tests.cases import cases_in, check_case


@pytest.mark.parametrize("case", cases_in(Path(__file__).with_name("cases")))
def test_rule_case(case):
    for seed in range(3):
        check_case(bang_env, case, seed)
