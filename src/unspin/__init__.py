"""A circuit breaker for AI agents.

The public API is the names in `__all__`, here and in the four modules of `unspin.integrations`: `langchain`,
`openai_agents`, `pydantic_ai` and `claude_agent_sdk`.
"""

# Nothing is imported here at run time: every hook call pays for this file.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from unspin.dispatch.api import JobResults, run_jobs
    from unspin.dispatch.jobs import Job
    from unspin.engine.checker import assess
    from unspin.engine.policy import Policy
    from unspin.engine.report.report import Report
    from unspin.engine.verdict import Verdict
    from unspin.errors import Halted
    from unspin.guard.guard import Guard
    from unspin.retry.decorator import retry_once

__all__ = [
    "Guard",
    "Halted",
    "Job",
    "JobResults",
    "Policy",
    "Report",
    "Verdict",
    "assess",
    "retry_once",
    "run_jobs",
]

_HOMES = {
    "Guard": "guard.guard",
    "Halted": "errors",
    "Job": "dispatch.jobs",
    "JobResults": "dispatch.api",
    "Policy": "engine.policy",
    "Report": "engine.report.report",
    "Verdict": "engine.verdict",
    "assess": "engine.checker",
    "retry_once": "retry.decorator",
    "run_jobs": "dispatch.api",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'unspin' has no attribute {name!r}")
        from importlib import import_module

        value = globals()[name] = getattr(import_module(f"unspin.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return list(__all__)
