def test_a_safe_command_gets_silence_and_a_publish_is_held(project):
    assert project.before_bash("ls -la").silent
    assert project.before_bash("npm publish").decision == "deny"
