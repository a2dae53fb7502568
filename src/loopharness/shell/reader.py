"""Reading shell text as the commands that it would run."""

from collections.abc import Mapping

from loopharness.shell.interpreter import Interpreter
from loopharness.shell.limits import LimitError, too_deep
from loopharness.shell.state import Frame, State
from loopharness.shell.world import Reading, Unreadable, World


def read_shell(text: str, *, cwd: str, env: Mapping[str, str], world: World) -> Reading:
    """Report each command to `world`, in order. Nothing is ever executed."""
    interpreter, frame = Interpreter(env, world), Frame()
    try:
        interpreter.finish(interpreter.run_text(text.replace("\0", "").replace("\r\n", "\n"), State(cwd), frame), frame)
    except (LimitError, RecursionError) as error:
        reason = error if isinstance(error, LimitError) else too_deep()
        interpreter.reading.unreadable.append(Unreadable(text, str(reason), past_limit=True))
    return interpreter.reading
