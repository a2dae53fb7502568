"""Language packs, the skill gate and feedback on edits."""
