"""An ordinary LangGraph agent. Nothing in it knows about bakeoff.

bakeoff run --agent examples/agent.py:build --agent react --max-cases 5
"""

from langchain_core.messages import SystemMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition


def build(model, tools, system="Use a tool for every calculation, and keep your reply short."):
    model_with_tools = model.bind_tools(tools)

    def assistant(state: MessagesState):
        return {"messages": [model_with_tools.invoke([SystemMessage(system), *state["messages"]])]}

    graph = StateGraph(MessagesState)
    graph.add_node("assistant", assistant)
    graph.add_node("tools", ToolNode(tools))
    graph.add_edge(START, "assistant")
    graph.add_conditional_edges("assistant", tools_condition)
    graph.add_edge("tools", "assistant")
    return graph.compile()
