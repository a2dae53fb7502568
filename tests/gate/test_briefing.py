import json


def start(project):
    return project.hook("SessionStart", source="startup")


def test_the_agent_hears_the_policy_and_the_person_hears_once_how_to_enrol(project):
    first = start(project)
    assert "main, master" in first.context
    assert "loopharness enable" in first.notice
    assert start(project).notice == ""


def test_a_config_mistake_is_reported_with_its_line(project):
    project.configure("# Config\ngate_push: ture\n")
    assert "loop.config.md:2" in start(project).notice
    held = project.before_bash("git push origin feat/x")
    assert held.decision == "deny"
    assert "loop.config.md:2" in held.reason


def test_a_looser_policy_is_reported_once_and_a_stricter_one_never(project):
    project.context.project.enrol()
    start(project)
    project.configure("gate_push: true\nprotected_branches: release master main\ndiscards: gate\n")
    assert project.stop().notice == ""
    project.sh("rm -r .claude")
    notice = project.stop().notice
    assert all(key in notice for key in ("looser", "gate_push", "protected_branches", "discards"))
    assert project.stop().notice == ""


def test_explain_gives_the_hooks_decision_and_leaves_no_trace(project):
    for command, decision in (("git push origin HEAD:main", "hold"), ("git push origin feat/x", "allow")):
        assert json.loads(project.cli("explain", "--json", command).stdout)["decision"] == decision
    shown = project.cli("explain", "npm", "publish", "--access", "public").stdout
    assert shown.startswith("Held (T2)")
    assert not (project.root / ".git/loopharness").exists()
    assert shown.splitlines()[3].strip() in project.before_bash("npm publish").reason
