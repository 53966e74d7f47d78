"""Plays the story as a plain loop under Langfuse's decorators and its OpenAI wrapper."""

import json

from langfuse import get_client, observe, propagate_attributes
from langfuse.openai import OpenAI

import story
from scripted_openai import MODEL

langfuse = get_client()
client = OpenAI()
tools = {
    tool.__name__: observe(as_type="tool")(tool) for tool in (story.lookup_order, story.charge_card)
}
messages = [{"role": "system", "content": story.INSTRUCTION}]


def call_tool(function) -> str:
    try:
        return json.dumps(tools[function.name](**json.loads(function.arguments)))
    except ValueError as error:
        return str(error)


@observe(name=story.AGENT, as_type="agent")
def run(question: str) -> str:
    messages.append({"role": "user", "content": question})
    while True:
        message = client.chat.completions.create(model=MODEL, messages=messages).choices[0].message
        messages.append(message.model_dump(exclude_none=True))
        if not message.tool_calls:
            return message.content
        for call in message.tool_calls:
            result = call_tool(call.function)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


for question in story.QUESTIONS:
    with propagate_attributes(
        user_id=story.USER, session_id=story.SESSION, metadata={"note": "CANARY_STATE"}
    ):
        run(question)
langfuse.shutdown()
