"""Adding an agent of one's own, in each form."""

from tests.console.tui.driver import console


async def test_a_command_and_a_project_can_be_added_and_an_unclear_field_is_asked_for(bench):
    source = """
    from typing import TypedDict
    from langgraph.graph import StateGraph
    graph = StateGraph(TypedDict("State", {"topic": str, "joke": str}))
    graph.add_node("tell", lambda state: {}).set_entry_point("tell")
    """
    bench.write("p/jokes.py", source)
    bench.write("p/langgraph.json", '{"graphs": {"a": "./jokes.py:graph"}}')
    async with console(agents=["cot"]) as user:
        await user.press("A")
        await user.type("cmd:cat", "enter")
        await user.sees("■ cmd:cat")
        await user.press("A")
        await user.type("p/lang", "enter")
        await user.sees("Which field takes the prompt?", "topic", "joke")
        await user.press("enter")
        await user.sees("■ p/langgraph.json#input")
