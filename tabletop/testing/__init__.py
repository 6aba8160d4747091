"""Conformance tests for any registered game, built in or your own. They need pytest.

Subclass `Contract` in a test module, and give it a `variant` fixture::

    import pytest
    from tabletop.testing import Contract, Variant

    @pytest.fixture(params=[Variant("kuhn", {"players": 3})], ids=lambda variant: variant.name)
    def variant(request):
        return request.param

    class TestKuhn(Contract):
        pass
"""

import pytest

# So that a failed assertion shows its values. This must come before the modules are imported.
pytest.register_assert_rewrite("tabletop.testing.contract", "tabletop.testing.variants")

from tabletop.testing.contract import Contract  # noqa: E402
from tabletop.testing.variants import Variant, assert_no_leak, knowledge, playthrough  # noqa: E402

__all__ = ["Contract", "Variant", "assert_no_leak", "knowledge", "playthrough"]
