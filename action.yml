name: unspin
description: Run an AI agent under a circuit breaker and budgets, and write the outcome to the job's summary.
branding:
  icon: zap-off
  color: orange

inputs:
  run:
    description: The Bash script that starts the agent, once or in a loop. The host must be installed.
    required: true
  host:
    description: The hosts that the script starts, such as `claude` or `codex gemini`.
    default: claude
  max-cost:
    description: Halt at this many US dollars, over all sessions and sub-agents. An estimate.
  max-tokens:
    description: Halt at this many tokens, over all sessions and sub-agents.
  max-sessions:
    description: Halt after this many sessions.
  max-steps:
    description: Halt a run after this many tool calls.
  max-minutes:
    description: Halt after this many minutes.
  max-wait:
    description: How long a loop may be held for a usage limit or an outage, such as `30m`. Ten minutes by default.
  max-silence:
    description: End a session that gives no sign of life for this long, such as `20m`.
  done-when:
    description: A command that checks the work once the loop has gone idle. If it passes, so does the step.
  review:
    description: >
      A model that gives a second opinion, and is sent digests of the sessions: `claude`, `codex`, `gemini`,
      `opencode`, `HOST:MODEL` or a command. It costs money.
  fail-if-stuck:
    description: With `true`, also fail when the agent gives up, asks a question, or gets round a check.
    default: "false"
  working-directory:
    description: Where the script runs.
    default: "."
  python:
    description: Python 3.11 or later, with which unspin is installed for this job.
    default: python3
  program:
    description: An `unspin` command that is already installed, to use instead.

outputs:
  exit-code:
    description: 3 if halted, 4 if the agent needs a person, and otherwise the script's own.
    value: ${{ steps.supervise.outputs.exit-code }}
  report:
    description: The path of the summary in Markdown, or nothing if the script ended by itself.
    value: ${{ steps.supervise.outputs.report }}

runs:
  using: composite
  steps:
    - id: supervise
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # Inputs travel as variables, so that none is ever read as part of this script.
      env:
        UNSPIN_ACTION_INPUTS: ${{ toJSON(inputs) }}
        UNSPIN_ACTION_PYTHON: ${{ inputs.python }}
      run: exec "$UNSPIN_ACTION_PYTHON" -I "$GITHUB_ACTION_PATH/action/run.py"
