"""What a process inherits, beside its folder and environment. The hook's client imports this.

A server cannot take most of it on for one event: a lowered limit or priority is never raised again.
So only clients that are alike in all of it share a server.
"""

import os

_NAMESPACES = ("mnt", "net", "pid", "user", "time")
_FILES = ("cgroup", "oom_score_adj", "attr/current")
_STATUS_LINES = (b"SigBlk", b"SigIgn", b"Cap", b"NoNewPrivs", b"Seccomp", b"Cpus_allowed:", b"Mems_allowed:")


def inherited_state() -> list[object]:
    """Limits, priority, umask and rights. On Linux also the container, signals and processors."""
    import resource  # Windows has none, and no server.

    os.umask(umask := os.umask(0o077))
    state: list[object] = [
        [resource.getrlimit(kind) for name, kind in vars(resource).items() if name.startswith("RLIMIT_")],
        os.getpriority(os.PRIO_PROCESS, 0),
        hasattr(os, "sched_getscheduler") and os.sched_getscheduler(0),
        umask,
        (os.geteuid(), os.getegid(), os.getgroups()),
        _inode("/"),
    ]
    state += [_inode(f"/proc/self/ns/{name}") for name in _NAMESPACES]
    state += [_read(f"/proc/self/{name}") for name in _FILES]
    return state + [
        line for line in _read("/proc/self/status").split(b"\n") if line.startswith(_STATUS_LINES)
    ]


def _inode(path: str) -> int:
    try:
        return os.stat(path).st_ino
    except OSError:
        return 0


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read(1 << 14)
    except OSError:
        return b""
