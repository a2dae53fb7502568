"""Programs that only read, and those whose every write is among the file effects, which are judged first."""

from loopharness.rules.payloads.http import CURL_BODY
from loopharness.rules.read_only.use import Use

_SHELL = """: true false echo printf test [ [[ (( cd pushd popd dirs pwd export unset set shopt local declare typeset
    readonly read mapfile readarray shift return exit break continue wait kill sleep let getopts trap alias unalias
    type hash command which whereis jobs umask ulimit times exec help caller compgen env printenv seq yes expr bc"""
_TEXT = """cat tac nl head tail less more bat batcat wc grep egrep fgrep zgrep zcat bzcat xzcat zstdcat ag ack cut
    paste tr column fold fmt expand unexpand rev comm join diff diff3 sdiff colordiff delta difft cmp od hexdump strings
    jq gojq jaq gron base32 basenc md5 md5sum shasum sha1sum sha224sum sha256sum sha384sum sha512sum
    b2sum cksum sum numfmt look tsort pr diffstat envsubst csvlook csvcut csvstat csvgrep glow zipinfo man tput
    zless zdiff bzgrep xzgrep ugrep icdiff wdiff dwdiff jless htmlq pup cal sha3sum b3sum xxhsum"""
_FILES = """ls dir vdir exa eza lsd stat file du df dust basename dirname realpath readlink locate tokei cloc scc
    getfacl lsattr namei nm objdump readelf ldd otool size javap pdfinfo identify ffprobe findmnt duf"""
_MACHINE = """uname arch whoami id groups who w uptime nproc free vmstat iostat ps pgrep pidof pstree top lsof netstat
    ss lsblk lscpu lsb_release sw_vers getconf getent locale tty date hostname dig nslookup host ping"""
_WITH_KNOWN_EFFECTS = """rm rmdir unlink mkdir mktemp mkfifo touch cp mv ln chmod tee truncate dd sort shuf uniq xxd
    split base64 iconv tree find gfind sed gsed awk gawk mawk nawk yq unzip zip gzip gunzip bzip2 bunzip2 xz unxz"""

# These, like every listed program, may be asked for their version.
TOOLCHAINS = ("python", "java", "javac", "perl", "rustc", "gcc", "g++", "cc", "clang", "cmake", "npx", "psql")

READERS = (
    Use("node npm pnpm yarn bun ruby php perl", verbs=".", needs="-v", never="-e -p -r -i"),
    Use("source .", verbs="*activate *.env *.env.*"),
    Use(f"{_SHELL} {_TEXT} {_FILES} {_MACHINE} {_WITH_KNOWN_EFFECTS}"),
    Use("rg", never="--pre"),
    Use("fd fdfind", never="-x -X --exec --exec-batch"),
    Use(
        "ast-grep sg", verbs=". run scan", never="-U --update-all -i --interactive", valued="-p -l -r --pattern --lang"
    ),
    Use("tar gtar bsdtar", never="--to-command --checkpoint-action -I --use-compress-program"),
    Use("rsync", never="-e --rsh", outputs="--log-file --backup-dir"),
    Use("patch", needs="--dry-run --check"),
    Use("openssl", verbs="x509 verify dgst sha256 version s_client", never="-req -CAcreateserial"),
    Use("jar", verbs="tf tvf"),
    Use("xmllint", outputs="-o --output"),
    Use(
        "curl",
        never=f"{CURL_BODY} -T --upload-file -K --config -X=[!GH]* --request=[!GH]*",
        valued="-o -H -u -A -w -m -b -c -D -e",
    ),
    Use("wget", never="--post-data --post-file --method -r -m --recursive --mirror", valued="-O -o -P"),
    Use("journalctl", never="--rotate --vacuum-size --vacuum-time --vacuum-files"),
    Use("systemctl", verbs="status show cat list-* is-*"),
    Use("crontab", needs="-l", never="-r -e"),
    Use(
        "loopharness",
        verbs="verify status audit log explain snapshots rules packs skills eval/status|trend approve/. secrets/. "
        "rubric/.",
        never="--write-manifest --run --yes --critic",
    ),
    # Packages
    Use(
        "npm pnpm yarn bun",
        verbs="ls list ll la view info show v outdated why explain audit/.|signatures search root prefix bin licenses "
        "query diff config/get|list pkg/get run/. workspaces/list|info pm/ls",
        never="--fix",
        valued="--prefix -C --dir --cwd -w --workspace --filter -F",
    ),
    Use("npm pnpm", verbs="pack publish", needs="--dry-run"),
    Use("pip", verbs="list show freeze check inspect index debug config/list|get"),
    Use("uv", verbs="tree pip/list|show|freeze|check|tree python/list|find version/.", never="--bump"),
    Use("uv poetry pdm", verbs="lock sync", needs="--check --dry-run"),
    Use("poetry pdm pipenv conda gem bundle composer", verbs="show list info check graph outdated validate env/info"),
    Use("pipdeptree"),
    Use("cargo", verbs="tree metadata search pkgid locate-project audit/. deny/check outdated"),
    Use("go", verbs="version env list doc mod/graph|verify|why", never="-w -u -mod=mod"),
    Use("go", verbs="mod/tidy", needs="-diff"),
    Use("dpkg", needs="-l -L -s -S --list"),
    Use("brew apt apt-cache rustup", verbs="list info show search policy"),
    # Services
    Use(
        "gh glab",
        verbs="status search */view|list|ls|status|diff|checks|watch|trace|get",
        valued="-R --repo",
    ),
    Use("gh glab", verbs="api", never="-X=[!G]* --method=[!G]* -f -F --field --raw-field --input"),
    Use("gh glab", verbs="api/graphql", never="-f=*mutation* -F=*mutation* -F=*=@* --field --raw-field --input"),
    Use("gh glab", verbs="api", needs="-X=GET --method=GET"),
    Use(
        "docker podman docker-compose",
        verbs="ps images logs inspect version info stats top history port diff config "
        "compose|container|image|volume|network|system/ps|ls|logs|inspect|config|df|images|top",
        valued="-f --file -p --project-name --context -H",
        outputs="-o --output",
    ),
    Use(
        "kubectl oc",
        verbs="get describe logs top explain diff version events cluster-info api-* auth/can-i rollout/status|history "
        "config/view|current-context|get-*",
        valued="-n --namespace --context --kubeconfig",
    ),
    Use("kubectl oc", verbs="apply create", needs="--dry-run", valued="-n --namespace --context -f -k"),
    Use("kustomize kubectl", verbs="build kustomize", outputs="-o --output"),
    Use(
        "helm",
        verbs="list ls status history get show search lint template version",
        outputs="--output-dir",
        valued="-n --namespace --kube-context",
    ),
    Use(
        "terraform tofu",
        verbs="validate plan show output version providers/. graph state/list|show workspace/list|show",
        outputs="-out -generate-config-out",
    ),
    Use("aws", verbs="s3/ls sts/get-* logs/tail */describe-*|list-*", valued="--profile --region --output"),
    Use("gcloud az", verbs="*/list|describe|show */*/list|describe|show", valued="--project"),
    Use("redis-cli", verbs="[Pp][Ii][Nn][Gg] INFO info GET get KEYS keys TTL ttl DBSIZE dbsize", valued="-h -p -n -u"),
)
