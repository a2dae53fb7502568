import pytest

from support.plugin_copy import PluginCopy


@pytest.fixture
def plugin(tmp_path, project):
    copy = PluginCopy(tmp_path / "cöpy of it", project)
    yield copy
    copy.end_residents()
