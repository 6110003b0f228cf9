"""A bounded cache."""

# How many hosts one core keeps busy at the default delay. A cache of hosts needs no greater capacity.
BUSY_HOSTS = 20_000


class Cache[K, V]:
    """Holds what was used lately, within twice `capacity`.

    Two generations stand in for an LRU list, so that a hit is one dictionary look-up.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._young: dict[K, V] = {}
        self._old: dict[K, V] = {}
        self._weight = 0

    def weigh(self, value: V) -> int:
        return 1

    def get(self, key: K) -> V | None:
        value = self._young.get(key)
        if value is None and (value := self._old.pop(key, None)) is not None:
            self.put(key, value)
        return value

    def put(self, key: K, value: V) -> V:
        if key not in self._young:
            if self._weight >= self._capacity:
                self._old, self._young, self._weight = self._young, {}, 0
            self._weight += self.weigh(value)
        self._young[key] = value
        return value

    def drop(self, key: K) -> None:
        self._young.pop(key, None)
        self._old.pop(key, None)
