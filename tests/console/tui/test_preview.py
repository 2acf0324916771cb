from bakeoff.console.tui.new.cases import preview
from bakeoff.core.case import Case, Dataset


def test_warnings_come_before_the_other_remarks():
    remarks = ("Format: CSV.", "Warning: a prompt comes twice.", "Answer types: 1 number.")
    blocks = preview(Dataset(name="mine", cases=[Case(id="1", prompt="?")], remarks=remarks))
    assert [block.draw(80)[0].plain for block in blocks[1:4]] == [remarks[1], remarks[0], remarks[2]]
