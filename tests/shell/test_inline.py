"""Programs in other languages, as the commands that have the same effects."""

import shlex

import pytest

PYTHON = [
    ("print('rm -rf /; os.system(\"x\")')", []),
    ("import subprocess as sp\nb = 'main'\nsp.run(['git', 'push', b] + ['-f'])", ["git push main -f"]),
    ("from os import system\nfor x in 'a', 'b': system(f'go {x}')", ["go a", "go b"]),
    ("import subprocess\ndef sh(*a): subprocess.check_call(a)\nsh('go', 'a')", ["go a"]),
    ("import os\ndef unused(): os.system('go')", []),
    ("__import__('os').system('go %s' % 'a')", ["go a"]),
    ("import subprocess, shlex\nsubprocess.run(shlex.split('go a'))", ["sh -c 'go a'", "go a"]),
    ("from pathlib import Path\nimport shutil\nshutil.rmtree(Path('a') / 'b')", ["rm -rf -- a/b"]),
    (
        "import pathlib\nfor p in pathlib.Path('src').glob('*'):\n if p.suffix == '.pyc': p.unlink()",
        ["rm -f -- src/app.pyc"],
    ),
    (
        "import os\nfor r, _, fs in os.walk('src'):\n for f in fs:\n"
        "  if f.endswith('c'): os.remove(os.path.join(r, f))",
        ["rm -f -- src/app.pyc", "rm -f -- src/deep/old.pyc"],
    ),
    ("import os\np = 'a'\nif os.getpid(): p = '/'\nos.remove(p)", ["rm -f -- /", "rm -f -- a"]),
    ("open('a').read(); open('b', 'w'); open('c', mode='a')", ["> b", ">> c"]),
    ("import os; os.replace('a', 'b')", ["mv -- a b"]),
    ("import smtplib\nwith smtplib.SMTP('h') as s: s.sendmail('a', 'b', 'c')", ["sendmail b"]),
    ("import requests, os; requests.post(os.environ['HOOK']); requests.get('u')", ["curl -X POST $HOOK"]),
    ("import psycopg2\nc = psycopg2.connect().cursor()\nc.execute('DROP TABLE t')", ["psql -c 'DROP TABLE t'"]),
    ("import sqlite3; sqlite3.connect('a.db').execute('DELETE FROM t')", ["sqlite3 a.db 'DELETE FROM t'"]),
    ("import boto3; boto3.client('s3').delete_bucket(Bucket='b')", ["aws s3api delete-bucket"]),
    ("from git import Repo; Repo().remotes.up.push('main', force=True)", ["git push --force up main"]),
    ("import os\nclass R:\n def a(self, x): os.system(x)\n def b(self): os.system('no')\nR().a('go')", ["go"]),
    ("import os\nfor r, ds, _ in os.walk('.'):\n for d in ds:\n  if d == 'deep': os.rmdir(d)", ["rmdir -- deep"]),
    ("exec(\"import os; os.system('go')\")", ["go"]),
]
JAVASCRIPT = [
    ("console.log('execSync(\"go\")', /x/.exec('go'))", []),
    ("const {execSync: x} = require('node:child_process'); const b = 'a'; x(`go ${b}`)", ["go a"]),
    ("import cp from 'child_process'; cp.spawnSync('go', ['a'], {stdio: 'inherit'})", ["go a"]),
    ("const run = c => child_process.execSync(c); ['a', 'b'].forEach(x => run('go ' + x))", ["go a", "go b"]),
    ("import {rm} from 'fs/promises'; await rm(path.join('a', 'b'), {recursive: true})", ["rm -rf -- a/b"]),
    ("import('fs').then(m => m.unlinkSync('a'))", ["rm -f -- a"]),
    ("for (const f of fs.readdirSync('src')) if (f.endsWith('c')) fs.rmSync('src/' + f)", ["rm -rf -- src/app.pyc"]),
    ("fs.writeFileSync('a', 'x'); fs.readFileSync('b')", ["> a"]),
    ("fetch(process.env.HOOK, {method: 'POST'}); fetch('u')", ["curl -X POST $HOOK"]),
]
OTHERS = [
    ("ruby -e", "puts 'system(\"go\")'", []),
    ("ruby -e", "x = 'a'; system 'go', x; `go #{x}b`", ["go a", "go ab"]),
    ("ruby -e", "FileUtils.rm_rf(File.join('a', 'b'))", ["rm -rf -- a/b"]),
    ("perl -e", 'my $x = "a"; system("go $x") or die; unlink "b"', ["go a", "rm -rf -- b"]),
    ("perl -pi -e", "s/system('go')/unlink/g", []),
    ("perl -pi -e", "s|`go`|`go`|; s{`go`}{`go`}; s#`go`#x#; m!`go`!", []),
    ("ruby -e", "system(*%w[go a])", ["go a"]),
    ("php -r", "exec('go a', $lines);", ["go a"]),
    ("awk", 'BEGIN { print "go", "a" | "sh" }', ["sh", "go a"]),
    ("perl -ne", "print if /exec rm/", []),
    ("perl -e", "open(my $f, '>', 'a')", ["> a"]),
    ("php -r", "shell_exec('go ' . 'a');", ["go a"]),
    ("awk", 'BEGIN { system("go a") }', ["go a"]),
    ("awk", '/system|go/ { print "go|a" }', []),
]


@pytest.mark.parametrize(
    ("interpreter", "program", "expected"),
    [*(("python3 -c", *case) for case in PYTHON), *(("node -e", *case) for case in JAVASCRIPT), *OTHERS],
)
def test_effects(seen, interpreter, program, expected):
    result = seen(f"{interpreter} {shlex.quote(program)}")
    assert result.reading.unreadable == []
    assert [command.text for command in result.commands[1:]] == expected


@pytest.mark.parametrize(
    "text",
    [
        "python3 - a <<'PY' 2>&1 | tail\nimport os, sys\nos.system('go ' + sys.argv[1])\nPY",
        "echo \"import os; os.system('go a')\" > /tmp/x.py && uv run /tmp/x.py",
        "cat > x.mjs <<'EOF'\nimport {execSync} from 'child_process'\nexecSync('go a')\nEOF\nnode x.mjs",
    ],
)
def test_programs_from_input_and_from_the_line(seen, text):
    assert seen(text).lines("go") == ["go a"]


def test_unknown_shell_values_stay_unknown_inside(seen):
    assert seen("python -c \"import os; os.remove('$DIR/x')\"").lines("rm") == ["rm -f -- <$DIR>/x"]


@pytest.mark.parametrize(
    ("text", "expanded"),
    [
        ("python -c 'print(1)'", True),
        ("node -p '1 + 1'", True),
        ("python -c 'exec(input())'", False),
        ("python -c 'def'", False),
        ("python src/app.py", False),
        ("other | python", False),
        ("perl -e 'print 1'", False),
    ],
)
def test_only_a_program_that_was_understood_counts_as_expanded(seen, text, expanded):
    assert seen(text).commands[-1].expanded is expanded
