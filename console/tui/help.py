"""The help, made from the keys that work at this moment."""

from typing import Any

from textual.app import App
from textual.content import Content
from textual.screen import Screen

from bakeoff.console.tui.dialogs import Read
from bakeoff.console.tui.keys import AvailableAction, offers
from bakeoff.console.tui.styling import KEY, MARKS, styled
from bakeoff.console.tui.widgets.blocks import Block, Drawn, Heading, Text, fit


def help_for(screen: Screen[Any]) -> Read:
    groups: dict[str, list[AvailableAction]] = {"On this screen": [], "Moving about": [], "Everywhere": []}
    for offer in offers(screen):
        everywhere = isinstance(offer.node, App)
        groups[
            "Everywhere" if everywhere else "On this screen" if offer.in_palette else "Moving about"
        ].append(offer)
    blocks: list[Block] = []
    for title, group in groups.items():
        blocks += [Heading(title, gap=bool(blocks))] * bool(group)
        blocks += [Text(each.binding.tooltip, lead=fit((" ".join(each.names), KEY), 14)) for each in group]
    return Read("Keys", [*blocks, Heading("Symbols"), Drawn(_symbols)])


def _symbols(width: int) -> list[Content]:
    across = max(1, width // 17)
    return [
        styled(*(fit(mark.long, 17) for mark in MARKS[at : at + across]))
        for at in range(0, len(MARKS), across)
    ]
