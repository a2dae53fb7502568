// loopharness for opencode v1 and v2. This only translates: the Python core makes every decision, and
// src/loopharness/hosts/opencode_hooks.py reads what is sent from here.
// opencode runs tools ungated when a plugin fails to load, so nothing before the gate's registration may throw.

import { spawn } from "node:child_process"
import { closeSync, existsSync, fstatSync, openSync, readFileSync, readdirSync } from "node:fs"
import { connect } from "node:net"
import { basename, delimiter, dirname, join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { fileURLToPath } from "node:url"

const ROOT = dirname(dirname(fileURLToPath(import.meta.url)))
const TAKEN_MS = 2_000
const TOOL_HOOK_MS = 60_000
const MCP_START_MS = 30_000
const MAX_SUBAGENTS = 10_000

// Like the matchers in hooks/hooks.json. Each tool that `execute` calls comes through the hooks by itself.
const LOADS_CONTEXT = new Set(["read", "skill"])
const CHANGES_NOTHING = new Set(
  "execute glob grep invalid list lsp question subagent task todoread todowrite webfetch websearch".split(" "),
)

// ---- Reaching the core ----

/** Runs hooks/run, which finds the project, builds the runtime and starts the resident process. */
function launch(directory, env, payload, timeout) {
  return new Promise((resolve, reject) => {
    const child = spawn("/bin/sh", [join(ROOT, "hooks/run"), "opencode"], { cwd: directory, env, timeout })
    const [stdout, stderr] = [[], []]
    child.stdout.on("data", (chunk) => stdout.push(chunk))
    child.stderr.on("data", (chunk) => stderr.push(chunk))
    child.on("error", reject)
    child.on("close", (status) => resolve({ status, stdout: joined(stdout), stderr: joined(stderr) }))
    child.stdin.on("error", () => {}) // outside a loop project it leaves without reading
    child.stdin.end(payload)
  })
}

/** Asks the resident process directly, in the format that hooks/client.py describes. */
async function askResident(path, directory, env, payload) {
  const folder = openSync(dirname(path))
  return new Promise((resolve, reject) => {
    const { uid, mode } = fstatSync(folder)
    if (uid !== process.getuid() || mode & 0o77) throw new Error("the socket's folder is not private")
    const variables = Object.entries({ ...env, LOOPHARNESS_SOCKET: path }).map(([name, value]) => `${name}=${value}`)
    const request = Buffer.from(["opencode", directory, process.umask(), ...variables, "", payload].join("\0"))
    // A socket's path may be only about 100 bytes long.
    const socket = connect(process.platform === "linux" ? `/proc/self/fd/${folder}/${basename(path)}` : path)
    let reply = Buffer.alloc(0)
    socket.setTimeout(TAKEN_MS, () => socket.destroy())
    socket.on("error", reject)
    socket.on("close", () => reject(new Error("the resident process gave no answer")))
    socket.on("data", (chunk) => {
      socket.setTimeout(TOOL_HOOK_MS)
      reply = Buffer.concat([reply, chunk])
      const start = reply.indexOf("\n") + 1
      const [status, out, err] = reply.toString("utf8", 1, start).split(" ").map(Number)
      if (reply.length !== start + out + err) return
      resolve({
        status,
        stdout: reply.toString("utf8", start, start + out),
        stderr: reply.toString("utf8", start + out),
      })
      socket.destroy()
    })
    socket.write(Buffer.concat([Buffer.from(`${request.length}\n`), request]))
  }).finally(() => closeSync(folder))
}

const joined = (chunks) => Buffer.concat(chunks).toString()

class Core {
  constructor(directory) {
    this.directory = directory
  }

  /** The core's `{block, context, notice}`. When it gives none, a tool call is held and any other event is reported. */
  async ask(event, fields) {
    if (process.env.LOOPHARNESS_OFF === "1") return {}
    let failure
    try {
      const { status, stdout, stderr } = await this.send(event, fields)
      if (status === 0) {
        const { socket, ...reply } = JSON.parse(stdout || "{}")
        this.socket = socket
        return reply
      }
      failure = stderr.includes("`loopharness doctor`") ? stderr.trim() : unreachable(stderr.trim() || "its hook died")
    } catch (error) {
      failure = unreachable(error.message)
    }
    return event === "PreToolUse" ? { block: failure } : { notice: failure }
  }

  async send(event, fields) {
    const { directory } = this
    const payload = JSON.stringify({ hook_event_name: event, cwd: directory, host_pid: process.pid, ...fields })
    const env = { ...process.env, PWD: directory, CLAUDE_PROJECT_DIR: directory }
    if (!fields.tool_name) return launch(directory, env, payload)
    const answer = this.socket && (await askResident(this.socket, directory, env, payload).catch(() => undefined))
    return answer || launch(directory, env, payload, TOOL_HOOK_MS)
  }
}

const unreachable = (cause) =>
  `The loopharness core in ${ROOT} could not be reached (${cause}). A person can install it again and run ` +
  "`loopharness doctor`, or start opencode with LOOPHARNESS_OFF=1."

// ---- What both versions share ----

// With two copies installed, only the one loaded last speaks for a folder: an approval must not be asked for twice.
const loaded = (globalThis[Symbol.for("loopharness.bridges")] ??= [])

/** `host` has `session(id)`, `children(id)`, `notify(id, text)` and `mcpServers()`, each in its version's own terms. */
class Bridge {
  sessions = new Map()

  constructor(directory, host) {
    this.core = new Core(directory)
    this.host = host
    loaded.push(this)
  }

  /** Our notes on a session. A subagent's lead to its `root`. */
  async session(id) {
    if (!this.sessions.has(id)) {
      const { parentID, agent } = await this.host.session(id)
      const root = parentID ? (await this.session(parentID)).root : undefined
      const session = { id, agent, source: "startup", told: new Set() }
      session.root = root ?? session
      if (!this.sessions.has(id)) this.sessions.set(id, session)
    }
    return this.sessions.get(id)
  }

  async ask(event, id, fields) {
    if (loaded.findLast((bridge) => bridge.core.directory === this.core.directory) !== this) return {}
    const { root, agent } = await this.session(id)
    const subagent = root.id === id ? {} : { agent_type: agent, agent_id: id }
    const reply = await this.core.ask(event, { session_id: root.id, ...subagent, ...fields })
    const repeated = event === "SessionStart" && root.told.has(reply.notice)
    if (event === "SessionStart") root.told.add(reply.notice)
    if (reply.notice && !repeated) await this.host.notify(root.id, reply.notice).catch(() => {})
    return { block: withAgentNames(reply.block), context: withAgentNames(reply.context) }
  }

  /** What belongs in the system prompt. It is kept until `refresh`, so that the provider's prompt cache holds. */
  async briefing(id) {
    const session = await this.session(id)
    if (session.root !== session) return undefined
    if (session.source) session.briefing = this.ask("SessionStart", id, { source: session.source })
    session.source = undefined
    return (await session.briefing).context
  }

  /** Makes the next `briefing` ask again. A start or a compaction that is still untold keeps its `source`. */
  async refresh(id, source = "refresh") {
    const session = await this.session(id)
    if (!session.source || session.source === "refresh") session.source = source
  }

  async compacting(id) {
    await this.refresh(id)
    const briefing = await this.briefing(id)
    await this.refresh(id, "compact")
    return briefing
  }

  /** Throws to hold the call. */
  async beforeTool(id, call) {
    if (CHANGES_NOTHING.has(call.tool_name) || LOADS_CONTEXT.has(call.tool_name)) return
    const { block } = await this.ask("PreToolUse", id, { ...call, mcp_servers: await this.host.mcpServers() })
    if (block) throw new Error(block)
  }

  /** What to add to the tool's result. */
  async afterTool(id, call, failed) {
    if (CHANGES_NOTHING.has(call.tool_name)) return undefined
    const event = failed ? "PostToolUseFailure" : "PostToolUse"
    return (await this.ask(event, id, { ...call, mcp_servers: await this.host.mcpServers() })).context
  }

  async typed(id, command_name, command_args) {
    await this.briefing(id)
    const reply = await this.ask("UserPromptExpansion", id, { command_name, command_args, usage: await this.usage(id) })
    await this.refresh(id)
    if (reply.block) await this.host.notify(id, reply.block)
    return reply
  }

  /** The message that sends the agent back to work, if there is one. */
  async turnEnded(id, fields) {
    const { root } = await this.session(id)
    const event = root.id === id ? "Stop" : "SubagentStop"
    const { block, context } = await this.ask(event, id, { ...fields, usage: await this.usage(id) })
    await this.refresh(id)
    return block && paragraphs(block, context)
  }

  /** What a session and each subagent below it have used. Unmeasured if the host will not say. */
  async usage(id) {
    const below = async ({ id, tokens, cost }) => {
      const children = await this.host.children(id)
      return [{ tokens, cost }, ...(await Promise.all(children.map(below))).flat()]
    }
    return this.host
      .session(id)
      .then(below)
      .catch(() => undefined)
  }

  async close(stillWorking = new Set()) {
    const ended = [...this.sessions.values()].filter(({ id, root }) => root.id === id && !stillWorking.has(id))
    await Promise.all(ended.map(({ id }) => this.ask("SessionEnd", id, {})))
    loaded.splice(0, loaded.length, ...loaded.filter((bridge) => bridge !== this))
  }
}

const paragraphs = (...parts) => parts.filter(Boolean).join("\n\n")
const textOf = (parts) => paragraphs(...parts.filter((part) => part.type === "text").map((part) => part.text))
const withOurCli = (path) => [path, join(ROOT, "bin")].filter(Boolean).join(delimiter)
const withAgentNames = (words) => words?.replace(/\bloopharness:(?=(verifier|auditor|critic|explorer)\b)/g, "")

// ---- The markdown that Claude Code reads too ----

const EDIT_TOOLS = /\b(Edit|Write)\b/

/** Each of our files in `folder`, as its one-line frontmatter fields with its `body` and `path`. */
function documents(folder, file = "") {
  return readdirSync(join(ROOT, folder))
    .map((name) => join(ROOT, folder, name, file))
    .filter((path) => path.endsWith(".md") && existsSync(path))
    .flatMap((path) => {
      const [, header, body] = readFileSync(path, "utf8").match(/^---\r?\n(.*?)\r?\n---\r?\n(.*)$/s) ?? []
      if (!header) return []
      const fields = [...header.matchAll(/^([\w-]+): *(["']?)(.*?)\2\r?$/gm)].map(([, key, , value]) => [key, value])
      const translated = withAgentNames(body.trim().replaceAll("${CLAUDE_PLUGIN_ROOT}", () => ROOT))
      return [{ ...Object.fromEntries(fields), body: translated, path }]
    })
}

/** The permissions to deny an agent whose `tools` line leaves them out. */
function denied({ tools = "" }, shell, subagent) {
  return [subagent, ...(EDIT_TOOLS.test(tools) ? [] : ["edit"]), ...(/\bBash\b/.test(tools) ? [] : [shell])]
}

// ---- v1 ----

async function server({ client, directory }) {
  const headless = process.argv.slice(2).includes("run") // `run` exits at the first idle, whatever is sent then
  const data = async (request) => {
    const { data, error } = await request
    if (error) throw new Error(`loopharness could not read the session: ${JSON.stringify(error)}`)
    return data
  }
  const session = (id) => data(client.session.get({ path: { id } }))
  const children = (id) => data(client.session.children({ path: { id } }))
  const notify = async (_id, message) => {
    if (headless) process.stderr.write(`${message}\n`)
    else await client.tui.showToast({ body: { title: "loopharness", message, variant: "info", duration: 15_000 } })
  }
  let config = {}
  const commands = new Set()
  const bridge = new Bridge(directory, { session, children, notify, mcpServers: () => Object.keys(config.mcp ?? {}) })

  // v1 does not wait for idle handlers, and may repeat an event. So each session's take turns, once for each reply.
  const idling = new Map()
  async function idle(id) {
    const notes = await bridge.session(id)
    const [last] = await data(client.session.messages({ path: { id }, query: { limit: 1 } }))
    const { id: reply, role, time, error, agent, providerID, modelID } = last?.info ?? {}
    if (role !== "assistant" || !time.completed || error || notes.lastReply === reply) return
    notes.lastReply = reply
    const can_resume = !headless && notes.root === notes
    const next = await bridge.turnEnded(id, { last_assistant_message: textOf(last.parts), can_resume })
    const body = { agent, model: { providerID, modelID }, parts: [{ type: "text", text: next }] }
    if (next && can_resume) await data(client.session.promptAsync({ path: { id }, body }))
  }

  const call = ({ tool, callID }, args) => ({ tool_name: tool, tool_input: args, tool_use_id: callID })
  return {
    async "tool.execute.before"(input, output) {
      try {
        await bridge.beforeTool(input.sessionID, call(input, output.args))
      } catch (held) {
        // The TUI shows a held call without its reason, or the id that a person needs.
        if (!headless) notify(input.sessionID, held.message.split("\n", 2).join("\n")).catch(() => {})
        throw held
      }
    },
    async "tool.execute.after"(input, output) {
      if (input.tool === "task") await idling.get(output?.metadata?.sessionId)
      const context = await bridge.afterTool(input.sessionID, call(input, input.args), Boolean(output?.metadata?.exit))
      if (context && output.content) output.content.push({ type: "text", text: context })
      else if (context) output.output = paragraphs(output.output, context)
    },
    async "chat.message"({ sessionID, agent }) {
      if (agent) (await bridge.session(sessionID)).agent = agent // a task can be resumed as another agent
    },
    async "shell.env"({ sessionID }, { env }) {
      env.PATH = withOurCli(env.PATH ?? process.env.PATH)
      if (sessionID) env.OPENCODE_SESSION_ID = (await bridge.session(sessionID)).root.id // as v2 sets it
    },
    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      const briefing = sessionID && (await bridge.briefing(sessionID))
      if (briefing) system.push(briefing)
    },
    async "experimental.session.compacting"({ sessionID }, { context }) {
      const briefing = await bridge.compacting(sessionID)
      if (briefing) context.push(briefing)
    },
    async "command.execute.before"(input, { parts }) {
      if (!commands.has(input.command)) return
      const { block, context } = await bridge.typed(input.sessionID, input.command, input.arguments)
      if (block) throw new Error(block)
      if (context) parts.push({ type: "text", text: context, synthetic: true })
    },
    async event({ event: { type, properties } }) {
      if (type !== "session.idle") return
      const id = properties.sessionID
      const handled = Promise.resolve(idling.get(id)).then(() => idle(id))
      idling.set(
        id,
        handled.catch((error) => notify(id, `loopharness: ${error.message}`)).catch(() => {}),
      )
    },
    async config(settings) {
      config = settings
      config.command ??= {}
      config.agent ??= {}
      for (const { name, description, body } of documents("commands")) {
        commands.add(name)
        config.command[name] = { description, template: body }
      }
      for (const agent of documents("agents")) {
        const permission = Object.fromEntries(denied(agent, "bash", "task").map((name) => [name, "deny"]))
        const ours = { mode: "subagent", description: agent.description, prompt: agent.body, permission }
        config.agent[agent.name] = { ...ours, ...config.agent[agent.name] }
      }
      config.skills = { ...config.skills, paths: [...(config.skills?.paths ?? []), join(ROOT, "skills")] }
    },
    async dispose() {
      await Promise.all(idling.values()) // a push that is under way
      await bridge.close()
    },
  }
}

// ---- v2 ----

/** A notice is a message that wakes nobody. During a turn it would cost a model call, so it waits for the end. */
class Notices {
  working = new Map()

  constructor(session) {
    this.session = session
  }

  async add(sessionID, text) {
    if (this.working.has(sessionID)) this.working.get(sessionID).push(text)
    else await this.show(sessionID, text)
  }

  turnIsOn(sessionID) {
    if (!this.working.has(sessionID)) this.working.set(sessionID, [])
  }

  async flush(sessionID) {
    const waiting = this.working.get(sessionID)?.splice(0) ?? []
    if (waiting.length) await this.show(sessionID, waiting.join("\n")).catch(() => {})
  }

  async flushAsTurnsEnd(events) {
    for await (const { type, data } of events) {
      if (!/^session\.execution\.(succeeded|failed|interrupted)$/.test(type)) continue
      this.flush(data.sessionID)
      this.working.delete(data.sessionID)
    }
  }

  show(sessionID, text) {
    return this.session.synthetic({ sessionID, text, description: text, resume: false })
  }
}

const v2Call = ({ tool, input, id, agent }) => ({
  tool_name: tool,
  tool_input: input,
  tool_use_id: id,
  agent_type: agent,
})

async function watchTools({ tool, permission, shell }, bridge) {
  await tool.hook("execute.after", async (event) => {
    const failed = event.status === "error" || Boolean(event.result.metadata?.exit)
    const text = await bridge.afterTool(event.sessionID, v2Call(event), failed)
    if (!text || !event.result) return
    const { content = [] } = event.result
    const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content
    event.result = { ...event.result, content: [...blocks, { type: "text", text }] }
  })
  // `fetch` inside the `execute` tool raises no tool hook, only this.
  await permission.hook("evaluate", async (event) => {
    if (event.action !== "webfetch" || ["GET", "HEAD"].includes(event.metadata?.method ?? "GET")) return
    const call = v2Call({ tool: "fetch", input: event.metadata, id: event.source?.id, agent: event.agent })
    await bridge
      .beforeTool(event.sessionID, call)
      .catch(({ message }) => Object.assign(event, { effect: "deny", message }))
  })
  await shell.hook("create.before", ({ env }) => {
    env.PATH = withOurCli(env.PATH)
  })
}

async function watchTurns({ session }, bridge, notices) {
  // v2 does not wait for MCP servers, so a headless job names those that its first request must offer.
  await session.hook("prompt", async () => {
    const deadline = Date.now() + MCP_START_MS
    for (const name of process.env.LOOPHARNESS_AWAIT_MCP?.match(/\S+/g) ?? []) {
      while (Date.now() < deadline && !(await bridge.host.mcpServers()).includes(name)) await sleep(20)
    }
  })
  await session.hook("context", async ({ sessionID, system }) => {
    notices.turnIsOn(sessionID)
    const text = await bridge.briefing(sessionID)
    if (text) system.push({ type: "text", text })
  })
  await session.hook("compaction", async ({ sessionID, system }) => {
    const text = await bridge.compacting(sessionID)
    if (text) system.push({ type: "text", text })
  })
  await session.hook("experimental.idle", async ({ sessionID, background }) => {
    const last = (await session.context({ sessionID })).findLast((message) => message.type === "assistant")
    const text = await bridge.turnEnded(sessionID, {
      last_assistant_message: textOf(last?.content ?? []),
      background_work: background.some((work) => work.sessionID === sessionID),
      can_resume: true,
    })
    if (!text) return
    await notices.flush(sessionID)
    await session.synthetic({ sessionID, text, description: text.split("\n")[0] })
  })
}

async function addMarkdown({ command, agent, skill, session }, bridge, notices) {
  async function execute({ name, body }, { sessionID, prompt: { text: words, files }, delivery }) {
    const { block, context } = await bridge.typed(sessionID, name, words)
    await notices.flush(sessionID)
    const filled = body.includes("$ARGUMENTS") ? body.replaceAll("$ARGUMENTS", () => words) : paragraphs(body, words)
    if (!block) await session.prompt({ sessionID, text: paragraphs(filled, context), files, delivery })
  }
  await command.transform((commands) => {
    for (const ours of documents("commands")) {
      commands.add({ name: ours.name, description: ours.description, execute: (typed) => execute(ours, typed) })
    }
  })
  await agent.transform((agents) => {
    for (const ours of documents("agents")) {
      const rules = denied(ours, "shell", "subagent").map((action) => ({ action, resource: "*", effect: "deny" }))
      agents.update(ours.name, (theirs) => {
        Object.assign(theirs, { mode: "subagent", description: ours.description, system: ours.body })
        theirs.permissions.push(...rules)
      })
    }
  })
  await skill.transform((skills) => {
    for (const { name, description, body, path } of documents("skills", "SKILL.md")) {
      skills.add({ id: name, name, description, path, content: body })
    }
  })
}

async function setup(context) {
  if (!context.tool?.hook) return undefined // v1 calls this too
  const { session, tool } = context
  const notices = new Notices(session)
  const bridge = new Bridge(context.location.directory, {
    session: (sessionID) => session.get({ sessionID }),
    children: async (parentID) => (await session.list({ parentID, limit: MAX_SUBAGENTS })).data,
    notify: (sessionID, text) => notices.add(sessionID, text),
    mcpServers: async () => [...new Set((await tool.list()).flatMap(({ options }) => options?.namespace ?? []))],
  })
  await tool.hook("execute.before", (event) => bridge.beforeTool(event.sessionID, v2Call(event)))

  // From here on a failure is only logged: one that escaped would unload the gate.
  const log = (error) => console.error(`loopharness: this opencode refused a hook (${error.message}).`)
  for (const register of [watchTools, watchTurns, addMarkdown]) await register(context, bridge, notices).catch(log)
  const closing = new AbortController()
  Promise.resolve()
    .then(() => notices.flushAsTurnsEnd(context.event.subscribe({ signal: closing.signal })))
    .catch(log)

  return async () => {
    closing.abort()
    await bridge.close(new Set(notices.working.keys())) // a reload in the middle of a turn ends no session
  }
}

export default { id: "loopharness", server, setup }
