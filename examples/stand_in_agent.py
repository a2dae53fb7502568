"""A stand-in for a model, for trying the `command` runner with no key. It applies the rules of `release-notes`.

From this folder: loopharness eval run --skill release-notes --command "python3 stand_in_agent.py"
"""

import json
import re
from pathlib import Path

skill = (Path.home() / ".agents/skills/release-notes/SKILL.md").read_text()
rules = re.findall(r"A subject with `(.+?)` goes under `(\w+)`", skill)

notes = {"breaking": [], "added": [], "fixed": []}
for subject in Path("commits.txt").read_text().splitlines():
    if section := next((section for mark, section in rules if mark in subject), None):
        notes.setdefault(section, []).append(subject.partition(":")[2].strip())

Path("release.json").write_text(json.dumps(notes, indent=2))
print(f"I wrote release.json with {sum(map(len, notes.values()))} entries.")
