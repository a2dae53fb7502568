// A pi extension for headless runs: it puts each call that can change something to the gate, in Claude Code's words.

import { spawnSync } from "node:child_process"

const edit = (tool_name) => (input) => ({ tool_name, tool_input: { ...input, file_path: input.path.replace(/^@/, "") } })
const TOOLS = { bash: (input) => ({ tool_name: "Bash", tool_input: input }), write: edit("Write"), edit: edit("Edit") }

export default function (pi) {
  pi.on("tool_call", (event, { cwd, sessionManager }) => {
    if (!Object.hasOwn(TOOLS, event.toolName)) return
    const call = { ...TOOLS[event.toolName](event.input), tool_use_id: event.toolCallId }
    const payload = { hook_event_name: "PreToolUse", session_id: sessionManager.getSessionId(), cwd, ...call }
    const hook = spawnSync(process.env.LOOPHARNESS_HOOK, { cwd, input: JSON.stringify(payload), encoding: "utf8" })
    if (hook.status !== 0) return { block: true, reason: hook.stderr || "Held: the loopharness gate did not answer." }
    const reason = JSON.parse(hook.stdout || "{}").hookSpecificOutput?.permissionDecisionReason
    return reason ? { block: true, reason } : undefined
  })
}
