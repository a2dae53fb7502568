import os

_REWRITE = os.environ.get("UPDATE_GOLDEN") == "1"  # read on import, before a test cleans the environment


def assert_matches(path, text):
    if _REWRITE:
        path.write_text(text)
    assert path.read_text() == text, f"{path.name} is stale: rerun this test with UPDATE_GOLDEN=1, and read the diff"
