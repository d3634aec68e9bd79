"""The stack of open elements, each with the style that its text has.

An element is an int64: the low bits of the key of its name, then its style.
Where browsers would differ, an element that hides stays open: hidden text still counts as spam.
"""

from streamfilter.kernels.jit import inlined, step
from streamfilter.text.arrays import Scratch
from streamfilter.text.markup.names import key_of
from streamfilter.text.markup.styles import GONE, hides, inherited
from streamfilter.text.markup.tags import BLOCK, SIBLING, UNSHOWN

_HEAD, _BODY = key_of("head"), key_of("body")
_NAME_SHIFT = 32
_NAME_MASK = (1 << 30) - 1
_DEEPEST_SEARCH = 32


@inlined
def _is_named(element: int, name: int) -> bool:
    return element >> _NAME_SHIFT == name & _NAME_MASK


@step
def open_element(elements: Scratch, depth: int, name: int, traits: int, style: int) -> int:
    """Push an element that sets `style`, and return the new depth."""
    if name == _BODY:
        depth = close_element(elements, depth, _HEAD, BLOCK)
    elif traits & SIBLING and depth > 0 and _is_named(elements[depth], name):
        depth -= 1
    style = inherited(elements[depth], style | (GONE if traits & UNSHOWN else 0))
    elements[depth + 1] = (name & _NAME_MASK) << _NAME_SHIFT | style
    return depth + 1


@step
def close_element(elements: Scratch, depth: int, name: int, traits: int) -> int:
    """Pop an element and those inside it, and return the new depth. `[/]` closes the last."""
    for level in range(depth, max(depth - _DEEPEST_SEARCH, 0), -1):
        if not name or _is_named(elements[level], name):
            return level - 1
        starts_hiding = hides(elements[level]) and not hides(elements[level - 1])
        if starts_hiding and not (traits & BLOCK):
            break
    return depth
