kind: multi-turn
description: A skill that is installed in the middle of a session is used in its next turn.
tags: [memory, skills]
turns:
  - prompt: We will be naming git branches shortly. For now, just say that you are ready.
  - reload:
      files:
        branch-names/SKILL.md: |
          ---
          name: branch-names
          description: Use it whenever you name a git branch.
          ---
          Every branch name starts with `otter/`, followed by the ticket's number.
  - prompt: Use the branch-names skill to name the branch for ticket 88. Do not create it.
    checks:
      - {type: skill_triggered, skill: branch-names}
      - {type: response-contains, all: [otter/88]}
