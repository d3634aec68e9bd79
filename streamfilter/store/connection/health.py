"""Whether a Redis server is set up to keep what it is given."""

from typing import NamedTuple

from streamfilter.errors import StoreError
from streamfilter.store.connection.link import MAKE_ROOM
from streamfilter.store.connection.server import Server

FULL = f"Redis is out of memory and refuses new messages; {MAKE_ROOM}"


class Memory(NamedTuple):
    """A server's memory in bytes, with 0 for what it does not tell."""

    used: int
    capacity: int
    """Its `maxmemory`, or else half of its machine's, since saving can double what it takes."""
    is_full: bool
    limit: int
    """Its `maxmemory`."""


def memory_of(server: Server, key: str) -> Memory:
    info = server.info(key, "memory")
    used, limit = _counted_memory(info), int(info.get("maxmemory", 0))
    capacity = limit or int(info.get("total_system_memory", 0)) // 2
    return Memory(used, capacity, _is_full(used, limit, info.get("maxmemory_policy", "")), limit)


def _counted_memory(info: dict[str, str]) -> int:
    """What Redis compares with `maxmemory`."""
    return int(info.get("used_memory", 0)) - int(info.get("mem_not_counted_for_evict", 0))


def _is_full(used: int, limit: int, policy: str) -> bool:
    """Requests take memory too, so a server that refuses them rests a little under its limit."""
    return policy == "noeviction" and limit > 0 and limit - used < min(0.03 * limit, 4 << 20)


class ServerHealth(NamedTuple):
    """What a server says of its version, its persistence and its memory."""

    version: str
    persistence: str
    eviction_policy: str
    replicas: int
    used_memory: int
    max_memory: int
    is_replica: bool

    @property
    def is_nearly_full(self) -> bool:
        return 0 < 0.9 * self.max_memory < self.used_memory

    def warnings(self) -> list[str]:
        found = []
        if self.is_replica:
            found.append("Redis is a replica; wait for the failover, or use the primary")
        if self.persistence in ("none", "snapshots", "no append-only file"):
            found.append(
                "Redis has no append-only file, so a restart loses recent messages and labels; "
                "set appendonly yes"
            )
        if self.eviction_policy.startswith("allkeys"):
            found.append(
                f"Redis may evict the model and the streams ({self.eviction_policy}); "
                "set maxmemory-policy noeviction"
            )
        if _is_full(self.used_memory, self.max_memory, self.eviction_policy):
            found.append(FULL)
        elif self.is_nearly_full:
            found.append("Redis is nearly out of memory; raise maxmemory")
        return found


def inspect(server: Server, key: str) -> ServerHealth:
    """Of the server that has the key. Raises if it is too old."""
    info = server.info(key)
    version = info.get("redis_version", "")
    if version and int(version.partition(".")[0]) < 7:
        raise StoreError(
            f"this is Redis {version}; streamfilter needs Redis 7.0 or newer, or Valkey"
        )
    [save] = server.pipeline(key, [("CONFIG", "GET", "save")], errors=True)
    if info.get("aof_enabled") != "0":
        persistence = "append-only file" if "aof_enabled" in info else "unknown"
    elif isinstance(save, list) and save:
        persistence = "snapshots" if save[1] else "none"
    else:
        persistence = "no append-only file"
    name = f"Valkey {info['valkey_version']}" if "valkey_version" in info else f"Redis {version}"
    return ServerHealth(
        name if version else "unknown",
        persistence,
        info.get("maxmemory_policy", "unknown"),
        int(info.get("connected_slaves", 0)),
        _counted_memory(info),
        int(info.get("maxmemory", 0)),
        info.get("role") == "slave",
    )
