import { spawn } from "node:child_process"

const COMMAND = "@COMMAND@"
const TIMEOUT_MS = 10000
const SHUTDOWN_MS = 1000

// The host fails the agent's call on any exception in a hook.
const safely = (work) => async (input, output) => {
  try {
    return await work(input, output)
  } catch {}
}

// Resolves to {} whatever goes wrong, so that the agent carries on.
const ask = (payload) =>
  new Promise((resolve) => {
    const input = JSON.stringify(payload)
    const hook = spawn("sh", ["-c", COMMAND], { stdio: ["pipe", "pipe", "ignore"], detached: true })
    const timer = setTimeout(() => {
      resolve("")
      safely(() => process.kill(-hook.pid, "SIGKILL"))()
    }, TIMEOUT_MS)
    let answer = ""
    const finish = (_, signal) => {
      clearTimeout(timer)
      // Whoever ended the hook is ending the host too, which must not ask its model meanwhile.
      signal === "SIGTERM" ? setTimeout(resolve, SHUTDOWN_MS, answer) : resolve(answer)
    }
    hook.on("error", finish).on("close", finish)
    hook.stdout.setEncoding("utf8").on("data", (text) => (answer += text))
    hook.stdin.on("error", () => {}).end(input)
  })
    .then((answer) => JSON.parse(answer) ?? {})
    .catch(() => ({}))
