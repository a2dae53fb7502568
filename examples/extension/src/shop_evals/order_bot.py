"""A runner for an agent that lives in this process. It follows fixed rules, so the example needs no key."""

import json
import re
import time

from loopharness.hosts.programs import isolate
from loopharness.hosts.runner import Said, Transcript
from loopharness.support import processes
from loopharness.support.files import write_atomic
from loopharness.support.secrets import redact


class OrderBot:
    name = "order-bot"
    skills_folder = "skills"

    def version(self):
        return "1.0.0"

    def preflight(self, env, *, fresh_home):
        return None

    def isolated_env(self, env, home):
        return isolate(env, home, needed=())

    def run(self, job):
        started, answer = time.monotonic(), "Which order do you mean?"
        if order := re.search(r"[A-Z]-\d+", job.prompt):
            call = [job.env["EVAL_TOOL"], "lookup_order", json.dumps({"id": order[0]})]
            found = processes.run(call, env=job.env, timeout=job.timeout, cancelled=job.interrupt)
            answer = f"Order {order[0]} is {found.text.strip() if found.ok else 'unknown'}."
        write_atomic(job.transcript_path, redact(answer), private=True)
        return Transcript(steps=[Said(text=answer)], answer=answer, seconds=time.monotonic() - started)

    def parse(self, transcript_path):
        answer = transcript_path.read_text()
        return Transcript(steps=[Said(text=answer)], answer=answer)
