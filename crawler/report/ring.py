"""The host graph, drawn as a ring of radius 100: unlike a cloud, it has room for every name."""

from collections import Counter
from collections.abc import Collection
from heapq import nlargest
from math import cos, log1p, radians, sin, sqrt
from typing import NamedTuple

_MOST_HOSTS = 48
_MOST_CHORDS = 300

Edges = Counter[tuple[str, str]]


class Chord(NamedTuple):
    path: str
    width: float


class Node(NamedTuple):
    name: str
    links_in: int
    links_out: int
    angle: float  # In degrees, clockwise from three o'clock.
    radius: float
    chords: list[Chord]  # Outwards.


class Ring(NamedTuple):
    nodes: list[Node]
    hosts: int  # With those that are not drawn.
    pairs: int
    chords: int


def ring(edges: Edges) -> Ring:
    links_in: Counter[str] = Counter()
    links_out: Counter[str] = Counter()
    for (source, target), weight in edges.items():
        links_out[source] += weight
        links_in[target] += weight
    hosts = _best_connected(edges)
    among = Counter({pair: weight for pair, weight in edges.items() if hosts.issuperset(pair)})
    drawn = Counter(dict(nlargest(_MOST_CHORDS, among.items(), key=lambda edge: (edge[1], edge[0]))))
    order = _order(hosts, drawn)
    angles = {host: round(360 * place / len(order), 1) for place, host in enumerate(order)}
    links = links_in + links_out
    heaviest, busiest = max(drawn.values(), default=1), max(links.values(), default=1)
    chords: dict[str, list[Chord]] = {host: [] for host in order}
    for (source, target), weight in drawn.items():
        width = 0.2 + 1.1 * (log1p(weight) / log1p(heaviest)) ** 2
        chords[source].append(Chord(_curve(angles[source], angles[target]), round(width, 2)))
    nodes = [
        Node(
            host,
            links_in[host],
            links_out[host],
            angles[host],
            round(1.6 + 3.6 * sqrt(links[host] / busiest), 1),
            chords[host],
        )
        for host in order
    ]
    return Ring(nodes, len(links), len(edges), len(drawn))


def _best_connected(edges: Edges) -> set[str]:
    """Taken pair by pair, so that none is drawn without a link to another."""
    degree = Counter(host for pair in edges for host in pair)
    hosts: set[str] = set()
    for pair in sorted(edges, key=lambda pair: (-degree[pair[0]] * degree[pair[1]] * log1p(edges[pair]), pair)):
        if len(hosts.union(pair)) <= _MOST_HOSTS:
            hosts.update(pair)
        if len(hosts) == _MOST_HOSTS:
            break
    return hosts


def _order(hosts: Collection[str], edges: Edges) -> list[str]:
    """Each next to those that it has most to do with, so that communities show as bundles."""
    left = sorted(hosts, key=lambda host: host.split(".")[::-1])
    order: list[str] = []
    while left:
        order.append(max(left, key=lambda host: sum(edges[host, b] + edges[b, host] for b in order[-3:])))
        left.remove(order[-1])
    return order


def _curve(start: float, end: float) -> str:
    """The further apart its ends, the nearer to the centre it bends."""
    apart = abs((end - start + 180) % 360 - 180) / 180
    inner = 85 * (1 - apart) ** 1.5 + 10
    return f"M{_point(start, 100)}C{_point(start, inner)} {_point(end, inner)} {_point(end, 100)}"


def _point(angle: float, radius: float) -> str:
    return f"{radius * cos(radians(angle)):.1f},{radius * sin(radians(angle)):.1f}"
