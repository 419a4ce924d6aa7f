"""One shop in each framework, with that framework's own fake model. The model asks for some refunds, and then ends."""

import asyncio

import agents
import pydantic_ai
from agents.testing import ScriptedModel, assistant_message, function_call
from agents.testing.model import ModelStep
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import FunctionModel

from conation.guards import langchain, openai_agents
from conation.guards import pydantic_ai as pydantic_guard


class Chat:
    """`go` runs until it ends or pauses. `paused` then has the ids of the calls that wait, and `heard` what the model got."""

    def __init__(self, refund, calls, name="chat"):
        self.refund, self.calls, self.name = refund, calls, name
        self.saved, self.paused, self.heard = None, [], {}


class Model(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


class LangChain(Chat):
    saver = None

    def model(self):
        calls = [{"name": "refund", "args": arguments, "id": id} for id, arguments in self.calls.items()]
        return Model(messages=iter([AIMessage("", tool_calls=calls)] * (self.saved is None) + [AIMessage("done")] * 9))

    def graph(self, agent):
        return create_agent(
            self.model(), [tool(self.refund)], middleware=[langchain.Guard(agent)], checkpointer=self.saver
        )

    def resume(self, answers):
        given = {
            one.id: "yes" if answers[id] else "no" for one in self.saved if (id := one.value["tool_call_id"]) in answers
        }
        return Command(resume=given) if given else None

    def invoke(self, graph, given, config):
        return graph.invoke(given, config, durability="sync")

    def go(self, agent, answers):
        self.saver, config = self.saver or InMemorySaver(), {"configurable": {"thread_id": self.name}}
        graph, given = self.graph(agent), {"messages": ["refund me"]} if self.saved is None else self.resume(answers)
        self.saved = self.saved or []
        state = self.invoke(graph, given, config)
        self.saved = state.get("__interrupt__", [])
        self.paused = [one.value["tool_call_id"] for one in self.saved]
        self.heard = {one.tool_call_id: one.content for one in state["messages"] if isinstance(one, ToolMessage)}


class LangGraph(LangChain):
    """A graph of one's own, run asynchronously, whose one node has all the calls."""

    def graph(self, agent):
        model, graph = self.model(), StateGraph(MessagesState)
        graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
        graph.add_node("tools", langchain.Guard(agent).node([tool(self.refund)]))
        return graph.add_edge(START, "model").add_edge("model", "tools").compile(self.saver)

    def resume(self, answers):
        for shown in (one.value for one in self.saved if one.value["tool_call_id"] in answers):
            return Command(resume={"question": shown["question"], "answer": answers[shown["tool_call_id"]]})
        return None

    def invoke(self, graph, given, config):
        return asyncio.run(graph.ainvoke(given, config, durability="sync"))


class PydanticAI(Chat):
    def reply(self, messages, info):
        if len(messages) > 1:
            return ModelResponse([TextPart("done")])
        return ModelResponse([ToolCallPart("refund", arguments, id) for id, arguments in self.calls.items()])

    def go(self, agent, answers):
        if self.saved and not self.paused:
            return
        if not set(answers) >= set(self.paused):
            return
        bot = pydantic_ai.Agent(
            FunctionModel(self.reply),
            tools=[self.refund],
            output_type=[str, pydantic_ai.DeferredToolRequests],
            capabilities=[pydantic_guard.Guard(agent)],
        )
        if self.saved is None:
            work = bot.run("refund me", conversation_id=self.name)
        else:
            results = pydantic_ai.DeferredToolResults(approvals={id: answers[id] for id in self.paused})
            work = bot.run(
                message_history=ModelMessagesTypeAdapter.validate_json(self.saved), deferred_tool_results=results
            )
        result = asyncio.run(work)
        self.saved = result.all_messages_json()
        self.paused = [call.tool_call_id for call in getattr(result.output, "approvals", ())]
        parts = [
            part for message in result.all_messages() for part in message.parts if isinstance(part, ToolReturnPart)
        ]
        self.heard = {part.tool_call_id: part.content for part in parts}


class OpenAIAgents(Chat):
    def go(self, agent, answers):
        if not self.saved or self.paused:
            asyncio.run(self.run(agent, answers))

    def reply(self, call):
        outputs = [item for item in call.input if item.get("type") == "function_call_output"]
        self.heard = {item["call_id"]: item["output"] for item in outputs}
        calls = [function_call("refund", arguments, call_id=id) for id, arguments in self.calls.items()]
        return [assistant_message("done")] if outputs else calls

    async def run(self, agent, answers):
        tools = openai_agents.guard(agent, [agents.function_tool(self.refund)], self.name)
        bot, given = (
            agents.Agent("shop", model=ScriptedModel([ModelStep.respond(self.reply)] * 2), tools=tools),
            "refund me",
        )
        if self.saved:
            given = await agents.RunState.from_string(bot, self.saved)
            for item in [item for item in given.get_interruptions() if item.call_id in answers]:
                (given.approve if answers[item.call_id] else given.reject)(item)
        result = await agents.Runner.run(bot, given, run_config=agents.RunConfig(tracing_disabled=True))
        self.saved, self.paused = result.to_state().to_string(), [item.call_id for item in result.interruptions]


FRAMEWORKS = [LangChain, LangGraph, PydanticAI, OpenAIAgents]
