"""A key is declared once, with `key`. The footer, the help and the palette all read the live bindings."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.dom import DOMNode
from textual.screen import Screen
from textual.widget import Widget

from bakeoff.console.tui.styling import KEY, MUTED, clickable, styled

_NOT_IN_PALETTE = "move:"
_NAMES = {
    "enter": "⏎",
    "escape": "esc",
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "pageup": "pgup",
    "pagedown": "pgdn",
    "slash": "/",
    "question_mark": "?",
    "left_square_bracket": "[",
    "right_square_bracket": "]",
    "full_stop": ".",
    "exclamation_mark": "!",
    "comma": ",",
    "plus": "+",
    "minus": "-",
    "colon": ":",
    "equals_sign": "=",
}


def key(names: str, action: str, label: str = "", help: str = "", *, palette: bool = True) -> Binding:
    """Declare a key. A `label` puts it in the footer, where keys with the same label share one entry."""
    identity = None if palette else _NOT_IN_PALETTE + action
    return Binding(names, action, label, show=bool(label), tooltip=help, id=identity)


def keys(*bindings: Binding) -> list[BindingType]:
    return list(bindings)


@dataclass(frozen=True)
class AvailableAction:
    """An action that can be taken now."""

    node: DOMNode
    binding: Binding
    names: list[str]

    @property
    def in_palette(self) -> bool:
        return not (self.binding.id or "").startswith(_NOT_IN_PALETTE)


def available_actions(screen: Screen[Any]) -> list[AvailableAction]:
    """The actions that work now, from the focused widget outwards, a class's own before inherited ones."""
    found: dict[tuple[DOMNode, str], AvailableAction] = {}
    active = screen.active_bindings
    for node in dict.fromkeys(each.node for each in active.values()):
        declared = (each for owner in type(node).__mro__ for each in vars(owner).get("BINDINGS", ()))
        for binding in Binding.make_bindings(declared):
            live = active.get(binding.key)
            if live and live.enabled and live.node is node and live.binding == binding and binding.tooltip:
                action = found.setdefault((node, binding.action), AvailableAction(node, binding, []))
                action.names.append(_NAMES.get(binding.key, binding.key))
    return list(found.values())


class KeyBar(Widget):
    """The footer. It shows as many keys as fit, and always the last one, which is help."""

    auto_links = False

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def render(self) -> Content:
        hints = list(self._hints())
        while len(hints) > 1 and sum(hint.cell_length + 2 for hint in hints) - 2 > self.size.width:
            del hints[-2]
        roomy = sum(hint.cell_length + 3 for hint in hints) - 3 <= self.size.width
        return styled("   " if roomy else "  ").join(hints)

    def _hints(self) -> Iterator[Content]:
        by_label: dict[str, list[AvailableAction]] = {}
        for action in available_actions(self.screen):
            if action.binding.show:
                by_label.setdefault(action.binding.description, []).append(action)
        for label, shared in by_label.items():
            hint = styled(("".join(action.names[0] for action in shared), KEY), " ", (label, MUTED))
            yield clickable(hint, f"app.simulate_key('{shared[-1].binding.key}')")
