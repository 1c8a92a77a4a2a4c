"""The arc-standard system (Nivre, 2004) over a whole treebank at once: states, features and the oracle.

Every word, and a root before each sentence, is a *node* with one number for the whole treebank. Node 0 stands
for "no such word". Action 0 shifts; 1 + 2l and 2 + 2l draw a left and a right arc with label l.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rsv_stream.native.jit import inline_kernel, kernel

Ints = NDArray[np.int32]

SHIFT = 0
SLOTS = 18  # the nodes a decision looks at
UNATTACHED_SLOTS = 6  # the first ones, on the stack and in the buffer, have no label yet
_LEFT, _RIGHT = 0, 2  # where `children` keeps that side's outermost child; the next one follows it


class States(NamedTuple):
    """The parser's state in every sentence."""

    roots: Ints  # each sentence's first node, and the number of nodes at the end
    top: Ints  # by sentence: where in `stack` its top is; its bottom is at its root
    front: Ints  # by sentence: the first node of its buffer
    stack: Ints
    children: Ints  # by node
    heads: Ints
    labels: Ints


def start(lengths: Sequence[int]) -> States:
    """Each sentence with its root on the stack and its words in the buffer."""
    roots = np.cumsum([1, *(length + 1 for length in lengths)], dtype=np.int32)
    nodes = int(roots[-1])
    return States(
        roots,
        top=roots[:-1].copy(),
        front=roots[:-1] + 1,
        stack=np.arange(nodes, dtype=np.int32),
        children=np.zeros((nodes, 4), np.int32),
        heads=np.zeros(nodes, np.int32),
        labels=np.zeros(nodes, np.int32),
    )


@inline_kernel
def _look(states: States, sentence: int, slots: Ints) -> None:
    """Chen and Manning's nodes: three of the stack, three of the buffer, six below each of the top two."""
    top, front, children = states.top[sentence], states.front[sentence], states.children
    for i in range(3):
        slots[i] = states.stack[top - i] if top - i >= states.roots[sentence] else 0
        slots[3 + i] = front + i if front + i < states.roots[sentence + 1] else 0
    for i in range(2):
        node, at = slots[i], UNATTACHED_SLOTS + 6 * i
        for child in range(4):
            slots[at + child] = children[node, child]
        slots[at + 4] = children[children[node, _LEFT], _LEFT]
        slots[at + 5] = children[children[node, _RIGHT], _RIGHT]


@inline_kernel
def _allowed(states: States, sentence: int) -> tuple[bool, bool, bool]:
    """Whether a shift, a left arc and a right arc are legal. The root takes one child, last of all."""
    words = states.top[sentence] - states.roots[sentence]
    shift = states.front[sentence] < states.roots[sentence + 1]
    return shift, words > 1, words > 1 or (words == 1 and not shift)


@inline_kernel
def _apply(states: States, sentence: int, action: int) -> None:
    top = states.top[sentence]
    if action == SHIFT:
        states.stack[top + 1] = states.front[sentence]
        states.top[sentence] += 1
        states.front[sentence] += 1
        return
    head, child, side = states.stack[top - 1], states.stack[top], _RIGHT
    if action % 2:
        head, child, side = child, head, _LEFT
    states.heads[child], states.labels[child] = head, (action - 1) // 2
    # Children arrive from the inside out, so the new one is the outermost.
    states.children[head, side + 1] = states.children[head, side]
    states.children[head, side] = child
    states.stack[top - 1] = head
    states.top[sentence] -= 1


@kernel
def features(states: States, sentences: Ints) -> Ints:
    """The nodes that the next decision in each of these sentences looks at."""
    slots = np.empty((len(sentences), SLOTS), np.int32)
    for i, sentence in enumerate(sentences):
        _look(states, sentence, slots[i])
    return slots


@kernel
def advance(states: States, sentences: Ints, scores: NDArray[np.float32]) -> None:
    """Take the best legal action in each of these unfinished sentences."""
    for i, sentence in enumerate(sentences):
        shift, left, right = _allowed(states, sentence)
        best = -1
        for action in range(scores.shape[1]):
            legal = shift if action == SHIFT else left if action % 2 else right
            if legal and (best < 0 or scores[i, action] > scores[i, best]):
                best = action
        _apply(states, sentence, best)


@inline_kernel
def _gold_action(states: States, sentence: int, heads: Ints, labels: Ints, last_child: Ints) -> int:
    """The next action on the way to the gold tree, or -1 if there is none."""
    shift, left, right = _allowed(states, sentence)
    first, second = states.stack[states.top[sentence]], states.stack[states.top[sentence] - 1]
    if left and heads[second] == first:
        return int(1 + 2 * labels[second])
    if right and heads[first] == second and last_child[first] < states.front[sentence]:
        return int(2 + 2 * labels[first])
    return SHIFT if shift else -1


@kernel
def oracle(states: States, heads: Ints, labels: Ints) -> tuple[Ints, Ints]:
    """The features and actions that build the gold trees, two decisions a word.

    A tree that the system cannot build, with crossing arcs or several roots, gives none.
    """
    last_child = np.zeros_like(heads)
    for node in range(len(heads)):
        last_child[heads[node]] = node
    slots, actions = np.empty((2 * len(heads), SLOTS), np.int32), np.empty(2 * len(heads), np.int32)
    kept = 0
    for sentence in range(len(states.top)):
        steps = 2 * (states.roots[sentence + 1] - states.roots[sentence] - 1)
        for at in range(kept, kept + steps):
            actions[at] = _gold_action(states, sentence, heads, labels, last_child)
            if actions[at] < 0:
                break
            _look(states, sentence, slots[at])
            _apply(states, sentence, actions[at])
        else:
            kept += steps
    return slots[:kept], actions[:kept]
