// Written by `unspin install pi`, which replaces any change made here. `unspin uninstall` removes it.
// It relays pi's events to `unspin hook pi` and does what the answer says.
// @RELAY@

// Installed for both the user and the project, this file is loaded twice. The first copy serves a session.
const owners = (globalThis[Symbol.for("unspin.sessions")] ??= new Map())

const note = (content) => ({ customType: "unspin", content, display: false })

const withText = (message, text) =>
  text && Array.isArray(message.content)
    ? { message: { ...message, content: [...message.content, { type: "text", text }] } }
    : undefined

export default function (pi) {
  const calls = new Map() // those of the model's latest reply, by id
  const queued = [] // other extensions' prompts that have not reached the agent yet
  let reply, replyId, handover, halted, isPrompted

  const on = (name, handler) =>
    pi.on(
      name,
      safely((event, context) => {
        const session = context.sessionManager.getSessionId()
        if (!owners.has(session)) owners.set(session, calls)
        if (owners.get(session) !== calls) return
        if (name === "session_shutdown") owners.delete(session)
        return handler(event, context)
      }),
    )

  const show = safely((context, [text, level]) => {
    if (text) context.hasUI ? context.ui.notify(text, level) : console.error(text)
  })

  const relay = async (name, context, fields) => {
    const { cwd, sessionManager } = context
    const origin = { session: sessionManager.getSessionId(), cwd, transcript: sessionManager.getSessionFile() }
    const answer = await ask({ hook_event_name: name, ...origin, reply: replyId, ...fields })
    show(context, [answer.notice, "warning"])
    if (!halted) show(context, [answer.show, "error"])
    if (answer.halt) {
      halted = true
      safely(() => context.abort())()
    }
    return answer
  }

  const relayPrompt = (context, { text, source }) => {
    isPrompted = true
    return relay("input", context, { text, source, id: crypto.randomUUID(), unattended: !context.hasUI })
  }

  on("input", async (event, context) => {
    // Nobody waits for an extension's prompt, and pi would exit during the relay. So that comes later.
    if (event.source === "extension") return halted ? { action: "handled" } : void queued.push(event)
    halted = false
    const answer = await relayPrompt(context, event)
    handover = answer.tell
    if (answer.refuse) return { action: "handled" }
  })

  on("before_agent_start", () => {
    const text = handover
    handover = undefined
    if (text) return { message: note(text) }
  })

  // The calls that a script makes in turn are in no transcript. The script is judged in their place.
  on("tool_call", async ({ toolName, toolCallId, parentToolCallId, input }, context) => {
    if (parentToolCallId) return
    const call = calls.get(toolCallId) ?? { input }
    call.rejected = false
    const answer = await relay("tool_call", context, { toolName, toolCallId, input: call.input })
    if (answer.refuse) return { block: true, reason: answer.refuse, terminate: !!answer.halt }
  })

  // Results are read here since `tool_result` misses the calls that pi or another extension turned down.
  on("message_end", async ({ message }, context) => {
    if (message.role === "assistant") {
      reply = message
      replyId = crypto.randomUUID()
      calls.clear()
      for (const block of message.content) {
        if (block.type === "toolCall") calls.set(block.id, { input: structuredClone(block.arguments), rejected: true })
      }
    } else if (message.role === "toolResult" && calls.has(message.toolCallId) && !context.signal?.aborted) {
      const { tell } = await relay("result", context, { message, ...calls.get(message.toolCallId) })
      return withText(message, tell)
    } else if (message.role === "user" && queued.length) {
      const { tell } = await relayPrompt(context, queued.shift())
      return withText(message, tell)
    }
  })

  // Not `agent_before_settle`, which does not fire between the turns that another extension queues.
  on("turn_end", async ({ message, entries, outcome }, context) => {
    if (calls.size || outcome !== "completed") return
    const { tell } = await relay("stop", context, { message, unattended: !context.hasUI })
    if (tell) return { entries: [...entries, { type: "custom_message", ...note(tell) }], continue: true }
  })

  // Only now has pi given up on a model that fails.
  on("agent_settled", async ({ aborted }, context) => {
    if (aborted) queued.length = 0
    if (aborted || reply?.stopReason !== "error") return
    await relay("stop", context, { message: reply, unattended: !context.hasUI })
  })

  on("session_compact", (_, context) => relay("session_compact", context))

  on("session_shutdown", ({ reason }, context) => {
    if (isPrompted && reason !== "reload") return relay("session_shutdown", context)
  })
}
