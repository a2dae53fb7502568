"""Publishing to package registries."""

from loopharness.rules.rule import Rule
from loopharness.rules.verdict import Action, Tier

RULES = (
    Rule(
        id="npm.publish",
        words="npm|pnpm|yarn|bun publish",
        unless="--dry-run",
        tier=Tier.IRREVERSIBLE,
        action=Action.PUBLISH,
        why="A published version can never be replaced.",
        instead="Check the package with `npm publish --dry-run`.",
        hits=("npm publish", "npm publish --dry-run=false"),
        misses=("npm publish --dry-run", "echo npm publish"),
    ),
)
