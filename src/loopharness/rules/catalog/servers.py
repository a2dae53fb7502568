"""Services on another machine, reached by ssh or through a remote Docker engine."""

from loopharness.rules.kinds import deploys
from loopharness.rules.rule import Match
from loopharness.rules.targets import is_loopback

_LOCAL_CONTEXTS = ("", "default", "desktop-linux", "colima", "orbstack", "rancher-desktop", "rootless")


def _over_ssh(match: Match) -> bool:
    return match.command.remote.startswith("ssh ")


def _engine_is_remote(match: Match) -> bool:
    arguments, env = match.arguments, match.command.env
    host = arguments.value("-H", "--host") or env.get("DOCKER_HOST", "")
    context = arguments.value("--context") or env.get("DOCKER_CONTEXT", "")
    far_host = host.startswith(("ssh://", "tcp://")) and not is_loopback(host)
    return _over_ssh(match) or far_host or context not in _LOCAL_CONTEXTS


RULES = (
    deploys(
        id="servers.service",
        words=(
            "systemctl|supervisorctl|pm2 restart|stop|reload|disable|mask|kill|delete",
            "service * restart|stop|reload",
        ),
        when=_over_ssh,
        hits=("ssh web1 sudo systemctl restart api", "ssh web1 'pm2 reload all'"),
        misses=("ssh web1 systemctl status api", "systemctl --user restart api"),
    ),
    deploys(
        id="servers.docker",
        words=(
            "docker compose up|down|restart|stop",
            "docker-compose up|down|restart|stop",
            "docker rm|stop|kill|restart",
        ),
        unless="--dry-run",
        when=_engine_is_remote,
        hits=("docker --context production compose up -d", "DOCKER_HOST=ssh://web1 docker restart api"),
        misses=("docker compose up -d", "docker --context production ps"),
    ),
)
