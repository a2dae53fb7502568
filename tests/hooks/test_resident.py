import os
import signal
import stat

import psutil

from support.waiting import eventually, is_running

HELD = "npm publish"


def test_it_starts_on_demand_in_a_private_folder_and_keeps_no_state(plugin, project):
    resident = plugin.start_resident()
    (socket,) = plugin.runtime.glob("resident-*/*.sock")
    assert stat.S_IMODE(socket.parent.stat().st_mode) == 0o700
    assert "HOME" not in psutil.Process(resident).environ()

    spare = psutil.Process(resident).children()[0].pid
    assert plugin.before_bash("ship-it").silent
    eventually(lambda: not is_running(spare))  # it was this worker that answered
    project.configure("extra_gates: ship-it")
    assert plugin.before_bash("ship-it").decision == "deny"
    assert plugin.before_bash("ship-it", {"CLAUDE_CODE_SESSION_ATTENDED": "1"}).decision == "ask"
    assert plugin.before_bash("ship-it").decision == "deny"
    assert plugin.residents() == [resident]

    socket.unlink()
    eventually(lambda: not is_running(resident))


def test_a_killed_or_frozen_resident_changes_no_verdict(plugin):
    resident = plugin.start_resident()
    spare = psutil.Process(resident).children()[0].pid
    os.kill(resident, signal.SIGKILL)
    eventually(lambda: not is_running(spare))
    assert plugin.before_bash(HELD).decision == "deny"

    resident = plugin.start_resident()
    os.killpg(resident, signal.SIGSTOP)  # it leads the group that its workers are in
    assert "/loop-approve" in plugin.before_bash(HELD).reason
    os.killpg(resident, signal.SIGKILL)


def test_an_upgrade_in_place_takes_effect_at_once(plugin):
    resident = plugin.start_resident()
    decision = plugin.root / "src/loopharness/gate/decision.py"
    decision.write_text(decision.read_text().replace("Held by", "Stopped by"))
    assert "Stopped by" in plugin.before_bash(HELD).reason
    eventually(lambda: not is_running(resident))


def test_it_can_be_turned_off(plugin):
    assert plugin.before_bash(HELD, {"LOOPHARNESS_RESIDENT": "0"}).decision == "deny"
    assert not list(plugin.runtime.glob("resident-*"))
