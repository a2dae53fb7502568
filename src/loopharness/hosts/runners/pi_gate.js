// A pi extension for headless runs: it tells our hook of each tool call, in Claude Code's words.

import { spawnSync } from "node:child_process"

const TOOLS = new Map(Object.entries({ bash: "Bash", write: "Write", edit: "Edit", read: "Read" }))
const SERVERS = Object.keys(JSON.parse(process.env.LOOPHARNESS_MCP_SERVERS ?? "{}"))

/** Undefined for a tool that the hook has no use for. pi_mcp.js names a server's tools `SERVER_TOOL`. */
function translate(toolName, input) {
  const server = SERVERS.find((name) => toolName.startsWith(`${name}_`))
  if (server) return { tool_name: `mcp__${server}__${toolName.slice(server.length + 1)}`, tool_input: input }
  if (!TOOLS.has(toolName)) return undefined
  const file_path = input.path?.replace(/^@/, "") // pi drops that mark too
  return { tool_name: TOOLS.get(toolName), tool_input: { ...input, file_path } }
}

/** The hook's `hookSpecificOutput`. Anything but a clean answer is a refusal. */
function ask(hook_event_name, { toolName, toolCallId, input }, { cwd, sessionManager }) {
  const call = translate(toolName, input)
  if (!call) return {}
  const payload = { hook_event_name, session_id: sessionManager.getSessionId(), cwd, tool_use_id: toolCallId, ...call }
  const hook = spawnSync(process.env.LOOPHARNESS_HOOK, { cwd, input: JSON.stringify(payload), encoding: "utf8" })
  if (hook.status !== 0) return { permissionDecisionReason: hook.stderr || "Held: the gate did not answer." }
  return JSON.parse(hook.stdout || "{}").hookSpecificOutput ?? {}
}

export default function (pi) {
  pi.on("tool_call", (event, context) => {
    const reason = event.toolName !== "read" && ask("PreToolUse", event, context).permissionDecisionReason
    return reason ? { block: true, reason } : undefined
  })
  pi.on("tool_result", (event, context) => {
    const text = ask(event.isError ? "PostToolUseFailure" : "PostToolUse", event, context).additionalContext
    return text ? { content: [...event.content, { type: "text", text }] } : undefined
  })
}
