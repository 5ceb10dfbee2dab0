// Written by `unspin install opencode`, which replaces any change made here. `unspin uninstall` removes it.
// It relays OpenCode's events to `unspin hook opencode` and does what the answer says.
// @RELAY@

const HALT_TOAST = { variant: "error", duration: 60000 }
const NOTICE_TOAST = { variant: "warning", duration: 8000 }

const textOf = (parts) => parts.find((part) => part.type === "text" && !part.synthetic)?.text

export const Unspin = async ({ client, directory }) => {
  // Installed for both the user and the project, this file is loaded twice.
  const served = (globalThis[Symbol.for("unspin.clients")] ??= new WeakSet())
  if (served.has(client)) return {}
  served.add(client)

  const parents = new Map()
  const replies = new Map()
  const warnings = new Map()
  const turns = new Map() // those under way, each with the agent's last words or the model's error
  const handovers = new Map()
  const prompted = new Set()
  const unattended = process.argv.includes("run")
  let errorsRelayed = Promise.resolve()
  let turnsRelayed = Promise.resolve()

  // A prompt from another plugin looks typed. But all plugins share this client, so it passes here first.
  const fromPlugins = new Map()
  const sendPrompt = client.session.promptAsync?.bind(client.session)
  for (const name of ["prompt", "promptAsync"]) {
    const send = client.session[name]?.bind(client.session)
    if (!send) continue
    client.session[name] = (options, ...rest) => {
      safely(() => fromPlugins.set(`${options.path.id} ${textOf(options.body.parts)}`, options.body))()
      return send(options, ...rest)
    }
  }

  const show = safely((message, toast) => {
    if (message) return unattended ? console.error(message) : client.tui.showToast({ body: { ...toast, message } })
  })

  const rootOf = async (id) => {
    if (!parents.has(id)) {
      const { data } = await client.session.get({ path: { id }, signal: AbortSignal.timeout(TIMEOUT_MS) })
      parents.set(id, data.parentID)
    }
    return parents.get(id) ? rootOf(parents.get(id)) : id
  }

  const relay = async (name, id, fields) => {
    const context = { cwd: directory, rootSessionID: await rootOf(id), messageID: replies.get(id) }
    const answer = await ask({ hook_event_name: name, ...context, ...fields })
    show(answer.notice, NOTICE_TOAST)
    show(answer.show, HALT_TOAST)
    if (answer.halt) await safely(() => client.session.abort({ path: { id } }))()
    return answer
  }

  const relayHook = (name) => safely((input, output) => relay(name, input.sessionID, { input, output }))

  const relayError = safely(async (event, part) => {
    const answer = await relay("event", part.sessionID, { event })
    if (answer.warn) warnings.set(part.id, answer.warn)
  })

  const relayPrompt = safely(async (input, output) => {
    const id = input.sessionID
    const key = `${id} ${textOf(output.parts)}`
    const fromPlugin = fromPlugins.get(key)
    fromPlugins.delete(key)
    if (fromPlugin?.noReply) return
    await turnsRelayed
    const answer = await relay("chat.message", id, { input, output, unattended, fromPlugin: !!fromPlugin })
    if (parents.get(id)) return
    prompted.add(id)
    handovers.set(id, answer.tell)
    const { agent, model } = output.message ?? {}
    if (!answer.refuse) turns.set(id, { agent, model })
    return answer
  })

  const relayTurnEnd = safely(async (id, { agent, model, words, error, status }) => {
    await errorsRelayed
    const { tell } = await relay("turn.ended", id, { input: { sessionID: id }, words, error, status, unattended })
    const body = { agent, model, parts: [{ type: "text", text: tell, synthetic: true }] }
    if (tell) safely(() => sendPrompt({ path: { id }, body }))()
  })

  return {
    "chat.message": async (input, output) => {
      const answer = await relayPrompt(input, output)
      if (answer?.refuse) throw new Error(answer.refuse)
    },

    "experimental.chat.system.transform": safely(({ sessionID }, { system }) => {
      if (handovers.get(sessionID)) system.push(handovers.get(sessionID))
    }),

    "experimental.text.complete": safely(({ sessionID }, { text }) => {
      if (turns.has(sessionID)) turns.get(sessionID).words = text
    }),

    // Nobody waits for an event's handler, but `opencode run` waits for this before it exits.
    dispose: safely(async () => {
      await turnsRelayed
      if (unattended) for (const id of prompted) await relay("exit", id, { input: { sessionID: id } })
    }),

    "tool.execute.before": async (input, output) => {
      await errorsRelayed
      const answer = await relayHook("tool.execute.before")(input, output)
      if (answer?.refuse) throw new Error(answer.refuse)
    },

    "tool.execute.after": safely(async (input, output) => {
      const answer = await relay("tool.execute.after", input.sessionID, { input, output })
      if (!answer.warn) return
      // The result of an MCP tool is a list of blocks.
      if (Array.isArray(output.content)) output.content.push({ type: "text", text: answer.warn })
      else output.output += `\n\n${answer.warn}`
    }),

    // A failed call is only announced, and nobody waits for the answer. So the next request waits here.
    "experimental.chat.messages.transform": safely(async (_, { messages }) => {
      await errorsRelayed
      for (const part of messages.flatMap((message) => message.parts)) {
        const warning = warnings.get(part.id)
        if (warning && !part.state.error.endsWith(warning)) part.state.error += `\n\n${warning}`
      }
    }),

    event: safely(async ({ event }) => {
      const { info, part, sessionID, error } = event.properties
      if (event.type === "message.updated" && info.role === "assistant" && !info.time.completed) {
        replies.set(info.sessionID, info.id)
      } else if (event.type === "message.part.updated" && part.state?.status === "error") {
        errorsRelayed = errorsRelayed.then(() => relayError(event, part))
      } else if (event.type === "session.error" && turns.has(sessionID)) {
        if (error.name === "MessageAbortedError") turns.delete(sessionID)
        else Object.assign(turns.get(sessionID), { error: error.data?.message ?? error.name, status: error.data?.statusCode })
      } else if (event.type === "session.idle" && turns.has(sessionID)) {
        const turn = turns.get(sessionID)
        turns.delete(sessionID)
        turnsRelayed = turnsRelayed.then(() => relayTurnEnd(sessionID, turn))
      } else if (event.type === "session.compacted") {
        // The host goes on after the overflow that it has reported.
        const turn = turns.get(sessionID) ?? {}
        const overflow = turn.error
        turn.error = undefined
        const relayed = safely(() => relay("event", sessionID, { event, error: overflow, unattended }))
        await (turnsRelayed = turnsRelayed.then(relayed))
      }
    }),
  }
}
