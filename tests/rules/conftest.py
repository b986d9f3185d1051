from tests.session.conftest import play as play
