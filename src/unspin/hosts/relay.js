import { spawn } from "node:child_process"

const COMMAND = "@COMMAND@"
const TIMEOUT_MS = 10000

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
    const finish = () => {
      clearTimeout(timer)
      resolve(answer)
    }
    hook.on("error", finish).on("close", finish)
    hook.stdout.setEncoding("utf8").on("data", (text) => (answer += text))
    hook.stdin.on("error", () => {}).end(input)
  })
    .then((answer) => JSON.parse(answer) ?? {})
    .catch(() => ({}))
