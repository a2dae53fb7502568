"""Finding the subcommand among git's own options."""

import os

from loopharness.shell.command import Command


def split_git(command: Command) -> tuple[str, str, list[str]]:
    """The folder that git runs in, its subcommand, and the words after that."""
    folder, words = command.cwd, iter(command.argv[1:])
    for word in words:
        if word == "-C":
            folder = os.path.join(folder, next(words, ""))
        elif word in ("-c", "--git-dir", "--work-tree", "--namespace"):
            next(words, "")
        elif not word.startswith("-"):
            return folder, word, list(words)
    return folder, "", []
