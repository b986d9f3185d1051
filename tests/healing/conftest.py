import pytest

from tests.support.sdks import Chat, Messages, Responses


@pytest.fixture(params=[Chat, Responses, Messages], ids=lambda api: api.api)
def api(request):
    """Those that many servers imitate. The few healings of the others are tested with their dialects."""
    return request.param
