"""Putting the plugin into each host and taking it out again, for `loopharness install` and `doctor`."""

from loopharness.hosts.installing.claude_code import ClaudeCodeInstaller
from loopharness.hosts.installing.installer import Installation, Installer
from loopharness.hosts.installing.opencode import OpencodeInstaller

__all__ = ["INSTALLERS", "Installation", "Installer", "hosts_on_path"]

INSTALLERS: dict[str, Installer] = {"claude-code": ClaudeCodeInstaller(), "opencode": OpencodeInstaller()}


def hosts_on_path() -> list[Installer]:
    return [installer for installer in INSTALLERS.values() if installer.program.find()]
