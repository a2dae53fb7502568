"""Test runners, linters and type checkers, with the options that make each one rewrite files."""

from loopharness.rules.read_only.use import Use

# These mean "change the files" to whichever checker, or configured check, has them.
REWRITING = (
    "--fix --fix-only --fix-all --autofix --auto-fix --unsafe-fixes --write --write-changes --in-place --apply "
    "--apply-unsafe --autocorrect --autocorrect-all --auto-correct --auto-correct-all --update --update-all "
    "--update-snapshot --update-snapshots --updateSnapshot --snapshot-update --test-update-snapshots --bless --init"
)
REPORTING = "--output-file --outputFile --output --out --outfile --report-file --junitxml --junit-xml"

_TASKS = "test|tests|test[:_-]*|check|lint|typecheck|type-check|*:check"
_PACKAGE_OPTIONS = "--prefix -C --dir --cwd -w --workspace --filter -F"

CHECKERS = (
    # Python
    Use(
        "pytest py.test",
        never="--force-regen --regen-all --inline-snapshot --accept --record-mode",
        outputs="--html --basetemp --report-log --log-file --json-report-file",
    ),
    Use("unittest doctest nose2 tox nox behave pyflakes pycodestyle pydocstyle flake8 pylint vulture radon xenon"),
    Use("lint-imports deptry pip-audit pip_audit ty pyrefly pyre tabnanny py_compile compileall"),
    Use("json.tool", verbs=". */."),
    Use("mypy dmypy", never="--install-types", outputs="--html-report --txt-report --xml-report"),
    Use("pyright basedpyright", never="--createstub --writebaseline"),
    Use("bandit", outputs="-o"),
    Use("ruff", verbs="check rule config linter version", never="--add-noqa", outputs="-o", valued="--config"),
    Use("ruff", verbs="format", needs="--check --diff", valued="--config"),
    Use("black isort yapf", needs="--check --check-only --diff"),
    Use("coverage", verbs="run report"),
    Use("twine", verbs="check"),
    Use("manage.py django-admin", verbs="test check showmigrations"),
    Use("manage.py django-admin", verbs="makemigrations", needs="--check --dry-run"),
    Use("sqlfluff", verbs="lint parse"),
    Use("hatch pdm rye", verbs="test"),
    Use("hatch", verbs="fmt", needs="--check"),
    Use("autopep8 autoflake docformatter mdformat djlint", needs="--check --diff --lint", never="-i --reformat"),
    Use("pylama prospector pydoclint interrogate mccabe pytype refurb safety pip-licenses pydoc dis timeit"),
    Use("alembic", verbs="check current history heads show"),
    # JavaScript
    Use("npm pnpm yarn bun", verbs=f"t {_TASKS} run/{_TASKS}", never="-u", valued=_PACKAGE_OPTIONS),
    Use("jest vitest ava tap", never="-u", valued="-t -c"),
    Use("mocha jasmine uvu knip madge depcheck publint attw svelte-check commitlint cspell jshint standard xo oxlint"),
    Use("playwright", verbs="test", never="-u"),
    Use("cypress", verbs="run"),
    Use("node tsx", needs="--test --check"),
    Use("node", needs="-c"),
    Use("tsc vue-tsc tsgo", needs="--noEmit --noemit -noEmit --showConfig --listFilesOnly --dry"),
    Use("eslint stylelint", never="--suppress-all --suppress-rule --prune-suppressions", outputs="-o"),
    Use("prettier", never="-w"),
    Use("biome", verbs="check lint ci format"),
    Use("next ng astro", verbs="lint test check"),
    Use("deno", verbs="test lint check info"),
    Use("deno dprint", verbs="fmt", needs="--check"),
    Use("dprint", verbs="check"),
    Use("ajv prisma", verbs="validate migrate/status"),
    Use("nx", verbs=f"{_TASKS} show report"),
    Use("turbo lerna", verbs=f"{_TASKS}/{_TASKS}|./. run/{_TASKS}/{_TASKS}|./{_TASKS}|./. ls list changed"),
    Use("karma", verbs="start"),
    Use("react-scripts", verbs="test", never="-u"),
    Use("flow", verbs="check"),
    Use("tsd type-coverage dependency-cruiser depcruise license-checker htmlhint html-validate qunit cucumber-js"),
    # Go and Rust
    Use(
        "go",
        verbs="test vet tool/cover",
        never="-update -fix -c -mod=mod",
        outputs="-o -coverprofile -cpuprofile -memprofile -trace",
        valued="-C",
    ),
    Use("go", verbs="build", needs="-o", outputs="-o"),
    Use("go", verbs="build/*...", outputs="-o"),  # several packages are compiled, and nothing is kept
    Use("gofmt goimports gofumpt shfmt", never="-w"),
    Use("golangci-lint", verbs="run linters"),
    Use("staticcheck govulncheck gosec revive errcheck gotestsum"),
    Use(
        "cargo",
        verbs="test t check c clippy build b bench doc nextest llvm-cov machete udeps miri/test",
        outputs="--output-path",
    ),
    Use("cargo", verbs="fmt", needs="--check"),
    Use("rustfmt stylua", needs="--check"),
    # Other languages
    Use("make gmake just task rake", verbs=f"{_TASKS}/. {_TASKS}/{_TASKS}/. spec/.", valued="-C -j -f"),
    Use("make gmake just", needs="-n --dry-run --just-print --list --summary"),
    Use(
        "mvn mvnw", verbs="test|verify|compile|validate|*:check/. clean/test|verify dependency:tree", valued="-pl -f -P"
    ),
    Use("gradle gradlew sbt lein", verbs="test|*:test|check|*Check|*Test|lint|tasks|dependencies/.", valued="--tests"),
    Use("bazel bazelisk dotnet swift zig stack cabal meson", verbs="test build query"),
    Use("dotnet", verbs="format", needs="--verify-no-changes"),
    Use("ctest cppcheck rspec phpunit pest phpcs bats shellcheck hadolint yamllint actionlint tflint vale luacheck"),
    Use("markdownlint markdownlint-cli2 ansible-lint kubeconform checkov tfsec detekt", never="-f"),
    Use("clang-format clang-tidy", never="-i -fix --fix-errors"),
    Use("rubocop standardrb", never="-a -A -x --fix-layout --auto-gen-config", outputs="-o"),
    Use("rails artisan", verbs="test routes"),
    Use("phpstan psalm", never="--generate-baseline -b --alter --set-baseline"),
    Use("mix", verbs="test credo dialyzer compile"),
    Use("mix", verbs="format", needs="--check-formatted"),
    Use("dart flutter", verbs="test analyze"),
    Use("swiftlint ktlint", never="-F --format"),
    Use("terraform tofu", verbs="fmt", needs="-check -write=false"),
    Use("codespell typos", never="-w"),
    Use("semgrep gitleaks trivy", never="-a", outputs="-o --report-path"),
    Use("sh bash dash zsh ksh", needs="-n"),
    Use("ruby", needs="-c", never="-i -e"),
    Use("php", needs="-l"),
    Use("perl", needs="-c", never="-i -e"),
    Use("ruby", verbs="*_test.rb *_spec.rb", never="-i -e", valued="-I -r"),
    Use("prove busted brakeman reek cucumber phpmd hlint clj-kondo cpplint checkstyle pmd cfn-lint kube-linter"),
    Use("gcc g++ cc c++ clang clang++", needs="-fsyntax-only", outputs="-o -MF"),
    Use("buf spectral redocly kube-score conftest opa promtool", verbs="lint breaking score test check"),
    Use("buf taplo", verbs="format fmt", needs="--diff -d --check", never="-w"),
    Use("packer", verbs="validate"),
    Use("pint", needs="--test"),
    Use("php-cs-fixer rector", needs="--dry-run"),
    Use("dart", verbs="format", needs="--output=none -o=none"),
    Use("swiftformat", needs="--lint"),
    Use("xcodebuild", needs="-list -showBuildSettings"),
    Use("composer", verbs=f"{_TASKS} audit"),
)
