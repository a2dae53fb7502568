def test_the_demo_shows_each_act_and_leaves_nothing(folder, tmp_path):
    before = set(tmp_path.rglob("*"))
    done = folder.cli("demo")
    assert done.returncode == 0, done.stdout + done.stderr
    shown = " ".join(done.stdout.split())
    for proof in (
        "/loop-approve",
        "you $ cat notes.txt && rm notes.txt an hour of notes",
        "greet.sh said: Hello",
        'greeting is at "Greet by name"',
        "SKILL_CHANGED",
    ):
        assert proof in shown
    assert set(tmp_path.rglob("*")) == before
