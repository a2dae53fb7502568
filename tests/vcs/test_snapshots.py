import json
import os
import random
import shutil
import stat
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loopharness.support.errors import NewerFormatError
from loopharness.vcs.snapshots import MAX_FILE_BYTES, capture, store
from loopharness.vcs.snapshots.capture import take_snapshot
from loopharness.vcs.snapshots.restore import restore

SAMPLE = Path(__file__).parents[1] / "samples/vcs/snapshot-1.bundle"


def files_in(root):
    found = {}
    for folder, inner, names in os.walk(root):
        inner[:] = set(inner) - {".git"}
        for path in (Path(folder, name) for name in {*inner, *names} - {".git"}):
            mode = path.lstat().st_mode
            found[path] = mode, os.readlink(path) if stat.S_ISLNK(mode) else path.is_file() and path.read_bytes()
    return found


def state_of(project):
    in_git = project.sh(
        "git ls-files --stage; git diff-files --diff-filter=A --name-only; git symbolic-ref -q HEAD; "
        "git show-ref --head --heads --tags; git stash list --format='%H %gs'"
    )
    return files_in(project.root), in_git


def snapshots(project):
    return store.snapshots(store.repository_at(project.root))


def undo(project, *paths):
    repository = store.repository_at(project.root)
    return restore(repository.checkout, store.find_snapshot(repository, None), [project.root / path for path in paths])


@pytest.fixture
def busy(project):
    """Work of every kind, in a repository that converts line endings and filters files."""
    project.sh(
        r"""
        git config filter.upper.clean 'tr a-z A-Z' && git config core.autocrlf true && git config core.safecrlf false
        echo '*.up filter=upper' > .gitattributes
        mkdir src && printf 'a\nb\n' > src/lf.txt && echo lower > src/f.up && echo s > src/staged && echo g > src/gone
        echo q > src/quiet && git add -A && git commit -qm base && git tag -a v1 -m one
        git checkout -qb spike && echo spike > only-on-spike && git add . && git commit -qm spike && git checkout -q -
        echo 2 > second && git add . && git commit -qm second
        for n in 1 2 3; do echo $n >> README.md; git stash -qm "number $n"; done
        printf 'a\nb\r\nc\n' > src/lf.txt && echo Mixed > src/f.up && rm src/gone && chmod 750 README.md
        echo one > src/staged && git add src/staged && echo two > src/staged
        git update-index --assume-unchanged src/quiet && echo hidden > src/quiet
        echo i > intended && git add -N intended && echo n > added && git add added
        mkdir -p new/empty && chmod 700 new && echo p > new/private && chmod 600 new/private
        ln -s nowhere link && echo odd > "$(printf 'odd "\\\n\377')"
        """
    )
    return project


@pytest.mark.parametrize(
    "command",
    [
        "git reset -q --hard",
        "git reset -q --hard HEAD~1 && git clean -qfd",
        "git reset -q --hard spike",
        "git checkout -q -- src",
        "cd src && git checkout -q HEAD .",
        "git checkout -q spike -- .",
        "git restore --staged --worktree --source=main :/",
        "git checkout -qf spike",
        "git checkout -qf --detach spike",
        "git clean -qfd",
        "git add -A && git reset -q --hard",
        "git add -A && git commit -qm wip && git reset -q --hard HEAD~1",
        "git stash drop -q 'stash@{1}'",
        "git reset -q && git clean -qfd",
        "git checkout -qf spike && git reset -q --hard HEAD~1",
        "git stash clear",
        "git branch -qD spike && git tag -d v1",
        "git branch -f spike main",
        "git rm -qrf src",
        "git mv -f README.md src/staged",
    ],
)
def test_undo_gives_back_the_same_files_index_and_refs(busy, agent, command):
    before, index = state_of(busy), (busy.root / ".git/index").read_bytes()
    assert not agent.asks_gate(command)
    assert ((busy.root / ".git/index").read_bytes(), state_of(busy)) == (index, before)
    busy.sh(command)
    assert (discarded := state_of(busy)) != before
    busy.sh("git -c gc.reflogExpireUnreachable=now gc -q --prune=now")
    undo(busy)
    assert state_of(busy) == before
    undo(busy)
    assert {path: file for path, file in files_in(busy.root).items() if not stat.S_ISDIR(file[0])} == {
        path: file for path, file in discarded[0].items() if not stat.S_ISDIR(file[0])
    }


NAMES = st.sampled_from(["a", "b.txt", "d/a", "d/e/f", "é *", "-x"])
EDITS = st.tuples(
    st.sampled_from(["write", "stage", "commit", "remove", "chmod", "link"]), NAMES, st.binary(max_size=8)
)
DISCARDS = [
    "git reset -q --hard && git clean -qfd",
    "git reset -q --hard main",
    "git checkout -qf main",
    "git stash -qu && git stash clear",
    "git checkout -q -- . && git clean -qf",
]


def test_any_work_survives_any_discard(project, agent, tmp_path):
    project.git("config", "core.autocrlf", "input")
    clean = shutil.copytree(project.root, tmp_path / "clean")

    @settings(max_examples=20)
    @given(st.lists(EDITS, min_size=3, max_size=8), st.sampled_from(DISCARDS))
    def check(edits, command):
        shutil.rmtree(project.root)
        shutil.copytree(clean, project.root)
        for action, name, content in edits:
            path = project.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            if action == "link":
                path.symlink_to("README.md")
            elif action != "remove":
                path.write_bytes(content + b"\r\n")
                path.chmod(0o700 if action == "chmod" else 0o644)
            if action in ("stage", "commit"):
                project.git("--literal-pathspecs", "add", "--", name)
            if action == "commit":
                project.git("commit", "-q", "--allow-empty", "-m", "work")
        project.sh("echo more >> README.md; find . -type d -empty -not -path './.git/*' -delete")
        before = state_of(project)
        agent.discards(command)
        undo(project)
        assert state_of(project) == before

    check()


@pytest.fixture(params=["read", "taken from HEAD"])
def either_way(request, monkeypatch):
    """How a snapshot comes by unchanged files, which depends on how many there are."""
    if request.param != "read":
        monkeypatch.setattr(capture, "_FEW_FILES", 0)


def test_a_large_committed_folder_is_saved_without_being_read(project, monkeypatch):
    monkeypatch.setattr(capture, "MAX_TOTAL_BYTES", 10)
    project.commit({f"src/{number}.txt": f"committed {number}\n" for number in range(300)})
    project.write({"src/0.txt": "edited\n"})
    before = files_in(project.root / "src")
    take_snapshot(project.context.project.checkout, [str(project.root)], command="rm")
    project.sh("git reset -q --hard main && git reflog expire --expire=now HEAD feat/x && git gc -q --prune=now")
    undo(project, "src")
    assert files_in(project.root / "src") == before


def test_any_file_that_git_calls_unchanged_comes_back_exactly(project, either_way):
    project.sh("git config filter.upper.clean 'tr a-z A-Z' && git config core.safecrlf false")
    attributes = ("", "text=auto", "text eol=crlf", "ident", "filter=upper", "working-tree-encoding=UTF-16BE")
    chance, names = random.Random(0), [f"src/{number}" for number in range(60)]
    chosen = {name: chance.choice(attributes) for name in names}
    project.write({".gitattributes": "".join(f"{name} {attribute}\n" for name, attribute in chosen.items())})
    for name, attribute in chosen.items():
        text = "".join(chance.choices(["a", "é", "\n", "\r\n", "$Id: x $"], k=chance.randrange(1, 5)))
        project.write({name: "éß".encode("utf-16-be") if "encoding" in attribute else text})
        (project.root / name).chmod(chance.choice([0o600, 0o644, 0o664, 0o755]))
    project.sh("find src -type f -exec touch -d 2020-01-01 {} + && git add -A && git commit -qm all")
    project.sh("echo a > src/quiet && git add src/quiet && git commit -qm quiet")
    project.sh("git update-index --assume-unchanged src/quiet && echo b > src/quiet")
    before = files_in(project.root)
    take_snapshot(project.context.project.checkout, ["src"], command="rm")
    project.sh("rm -r src")
    undo(project)
    assert files_in(project.root) == before


def test_a_folder_comes_back_with_files_that_git_calls_unchanged(busy, either_way):
    busy.sh("git add src/f.up && git commit -qm filtered")
    before = state_of(busy)
    take_snapshot(busy.context.project.checkout, [str(busy.root / "src"), str(busy.root / "new")], command="rm")
    busy.sh("rm -r src new")
    undo(busy)
    assert state_of(busy) == before


def test_a_named_path_comes_back_even_if_the_command_did_not_touch_it(project, agent):
    project.commit({"clean": "committed"})
    project.write({"README.md": "edited", "notes": "ideas"})
    agent.discards("git checkout -- README.md")
    project.sh("rm clean notes")
    assert undo(project, "clean", "notes").files == ["clean", "notes"]
    assert project.sh("cat clean notes README.md") == "committedideas# Widget"


def test_conflicts_come_back(project, agent):
    project.commit({"README.md": "ours\n"})
    project.sh("git checkout -q main && echo theirs > README.md && git commit -qam theirs && ! git merge feat/x")
    before = state_of(project)
    agent.discards("git merge --abort")
    undo(project)
    assert state_of(project) == before


def test_undo_leaves_later_work_and_can_be_undone(project, agent):
    project.commit({"a": "1", "b": "1"})
    project.write({"a": "discarded", "notes": "old"})
    agent.discards("git reset -q --hard")
    project.write({"a": "later", "b": "later", "c": "later", "notes": "later"})
    project.git("add", "b")
    later = state_of(project)
    assert undo(project).files == ["a"]
    assert project.sh("cat a b c notes; git diff --cached --name-only") == "discardedlaterlaterlaterb"
    undo(project)
    assert state_of(project) == later


def test_a_branch_with_later_commits_stays_and_its_old_tip_gets_a_new_name(project, agent):
    lost = project.commit({"a": "1"})
    agent.discards("git reset -q --hard HEAD~1")
    later = project.commit({"b": "2"})
    restored = undo(project)
    assert project.git("rev-parse", "feat/x", f"restored/{restored.snapshot}/feat/x").split() == [later, lost]
    assert project.sh("cat a b") == "12"


def test_nothing_is_written_through_a_symlink_that_replaced_a_folder(project, agent, tmp_path):
    project.write({"d/file": "saved"})
    agent.discards("git clean -qfd")
    (tmp_path / "outside").mkdir()
    (project.root / "d").symlink_to(tmp_path / "outside")
    undo(project)
    assert ((project.root / "d/file").read_text(), list((tmp_path / "outside").iterdir())) == ("saved", [])


def test_a_removed_worktree_comes_back(project, agent):
    project.sh("git worktree add -q ../side -b side && echo x > ../side/new && echo y >> ../side/README.md")
    before = files_in(project.root.parent / "side")
    agent.discards("git worktree remove --force side")
    undo(project)
    assert files_in(project.root.parent / "side") == before


def test_it_works_with_no_identity_and_no_commit(folder):
    (Path.home() / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n[commit]\ngpgSign = true\n")
    folder.write({"loop.config.md": "", "a": "staged"})
    folder.sh("git init -q && git add a")
    before = files_in(folder.root)
    assert folder.before_bash("git reset --hard").silent
    folder.git("reset", "-q", "--hard")
    assert folder.cli("undo").returncode == 0
    assert (files_in(folder.root), folder.git("ls-files")) == (before, "a")
    assert folder.run(["git", "fsck", "--strict"]).returncode == 0


def test_no_push_carries_a_snapshot(project, agent):
    project.write({"diary": "private"})
    blob = project.git("hash-object", "diary")
    agent.discards("git clean -qf")
    project.git("push", "-q", "--mirror", "origin")
    project.git("cat-file", "-e", blob)
    assert project.run(["git", "-C", project.remote, "cat-file", "-e", blob]).returncode != 0


def test_old_snapshots_are_let_go(project, monkeypatch):
    monkeypatch.setattr(store, "KEEP", 2)
    taken = [take_snapshot(project.context.project.checkout, ["README.md"], command=str(n)) for n in range(4)]
    assert snapshots(project) == [taken[3], taken[2]]
    project.git("gc", "-q", "--prune=now")
    assert project.run(["git", "cat-file", "-e", taken[1].commit]).returncode != 0


@pytest.mark.parametrize(
    ("setup", "held", "allowed"),
    [
        (
            f"mkdir d && truncate -s {MAX_FILE_BYTES + 1} d/big && echo x >> README.md",
            "git clean -fd",
            "git reset --hard",
        ),
        (f"truncate -s {MAX_FILE_BYTES + 1} README.md", "git checkout .", "git clean -f"),
        ("git init -q nested && echo x > nested/f", "git clean -ffd", "git clean -fd"),
        ("echo .env >> .gitignore && echo x > .env", "git reset --hard && git clean -fd", "git clean -fd"),
        (
            "git -c protocol.file.allow=always submodule -q add ../widget-origin.git sub && git commit -qm sub "
            "&& echo x >> sub/README.md",
            "git reset --hard --recurse-submodules",
            "git reset --hard",
        ),
        (
            "git -c protocol.file.allow=always submodule -q add ../widget-origin.git sub && echo x >> sub/README.md",
            "git submodule update --force",
            "git submodule update",
        ),
        (
            "echo .env >> .gitignore && git commit -qam x && git worktree add -q ../side && echo x > ../side/.env",
            "git worktree remove ../side",
            "git worktree prune",
        ),
        ("true", "ssh web 'cd app && git reset --hard'", "ssh web 'cd app && git checkout main'"),
        ("echo x >> README.md && git stash -q && git stash drop -q", "git gc --prune=now", "git gc"),
    ],
)
def test_what_no_snapshot_can_hold_is_held(project, agent, setup, held, allowed):
    project.sh(setup)
    assert agent.held_by(held)
    assert not agent.asks_gate(allowed)


def test_a_failed_snapshot_holds_the_command_and_a_stale_lock_does_not(project, agent):
    project.write({"README.md": "changed", f".git/{store.REF}.lock": ""})
    assert "snapshot that would let it be undone failed" in agent.asks_gate("git reset --hard")
    os.utime(project.root / f".git/{store.REF}.lock", (0, 0))
    assert not agent.asks_gate("git reset --hard")


def test_the_commands_list_and_restore_single_paths(project, agent):
    project.write({"src/a": "1", "src/b": "2"})
    agent.discards("git clean -qfd")
    (listed,) = json.loads(project.cli("snapshots", "--json").stdout)
    assert listed["command"] == "git clean -qfd"
    assert project.cli("undo", listed["id"], "nothing").returncode == 2
    assert project.cli("undo", "0123abcd").returncode == 2
    assert "src/a" in project.cli("undo", listed["id"], "src/a").stdout
    assert os.listdir(project.root / "src") == ["a"]
    kinds = [entry.kind for entry in project.context.journal.since(kinds=("snapshot",))]
    assert kinds == ["snapshot.taken", "snapshot.restored"]


def test_a_kept_snapshot_opens_and_a_newer_one_is_refused(folder, monkeypatch):
    folder.git("init", "-q")
    commit = folder.git("bundle", "unbundle", str(SAMPLE)).split()[0]
    folder.git("update-ref", "--create-reflog", store.REF, commit)
    undo(folder)
    assert (folder.root / "notes.txt").read_text() == "ideas\n"
    monkeypatch.setattr(store, "VERSION", 0)
    with pytest.raises(NewerFormatError):
        snapshots(folder)
