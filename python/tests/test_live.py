"""Live (bidirectional) runs, on a scripted connection."""

import asyncio
from contextlib import aclosing, asynccontextmanager

import pytest
from google.adk.agents import LiveRequestQueue, LlmAgent
from google.adk.models import LlmResponse
from google.adk.models.base_llm_connection import BaseLlmConnection
from google.genai import types
from scripted import OUTCOME, Chat, ScriptedModel, answer
from stand_in import listed

from agentcol import AgentcolPlugin

AUDIO = types.Blob(data=b"00", mime_type="audio/pcm")
USAGE = types.GenerateContentResponseUsageMetadata(
    prompt_token_count=100, candidates_token_count=20, thoughts_token_count=5
)
TURN = [
    LlmResponse(content=types.ModelContent([types.Part(inline_data=AUDIO)])),
    LlmResponse(usage_metadata=USAGE, model_version="voice-1"),
    LlmResponse(turn_complete=True),
]
HEARD = LlmResponse(input_transcription=types.Transcription(text="Hello", finished=True))
PAUSES = [listed("agent", "voice", reason="paused_by_operator")]


class Connection(BaseLlmConnection):
    """Answers all that it is sent with the same turn."""

    def __init__(self, model):
        self.model, self.responses, self.is_closed = model, asyncio.Queue(), False

    async def send_history(self, history):
        pass

    async def send_content(self, content):
        self.model.received.append(content)
        for response in self.model.turns:
            self.responses.put_nowait(response)

    send_realtime = send_content

    async def receive(self):
        while not self.is_closed and (response := await self.responses.get()):
            yield response
        self.is_closed = True

    async def close(self):
        self.responses.put_nowait(None)


class LiveModel(ScriptedModel):
    received: list = []  # noqa: RUF012

    @asynccontextmanager
    async def connect(self, llm_request):
        yield Connection(self)


def talk(model, requests, **callbacks):
    voice = LlmAgent(name="voice", model=model, **callbacks)
    chat = Chat(voice, [AgentcolPlugin(guard_budget=True)])
    options = {"user_id": "user", "session_id": "session", "live_request_queue": requests}
    return aclosing(chat.runner.run_live(**options))


async def test_each_turn_is_a_model_call_with_its_tokens(telemetry, collector):
    requests = LiveRequestQueue()
    requests.send_realtime(AUDIO)
    requests.send_realtime(AUDIO)
    requests.close()
    async with talk(LiveModel(turns=TURN), requests) as events:
        assert not any([event.error_code async for event in events])
    calls = [span.attributes for span in telemetry.all("model_call voice-1")]
    tokens = [(c["gen_ai.usage.input_tokens"], c["gen_ai.usage.output_tokens"]) for c in calls]
    assert tokens == [(100, 25), (100, 25)]


@pytest.mark.parametrize(("text", "expected"), [("Hello", []), ("Rude", ["before_model_callback"])])
async def test_an_overridden_model_call_is_blocked(telemetry, collector, text, expected):
    def screen(llm_request, **_):
        return answer("No") if llm_request.contents[0].parts[0].text == "Rude" else None

    requests = LiveRequestQueue()
    requests.send_content(types.UserContent(text))
    requests.close()
    async with talk(LiveModel(turns=TURN), requests, before_model_callback=screen) as events:
        assert [event async for event in events]
    calls = telemetry.all("model_call scripted")
    assert [span.attributes["agentcol.policy.name"] for span in calls] == expected


@pytest.mark.parametrize("messages", [[], ["Hello"]], ids=["silent", "typing"])
async def test_a_paused_agents_session_ends_at_once(telemetry, collector, messages):
    await collector.lists(pauses=PAUSES)
    model, requests = LiveModel(turns=TURN), LiveRequestQueue()
    for message in messages:
        requests.send_content(types.UserContent(message))
    async with asyncio.timeout(60), talk(model, requests) as events:
        assert {event.error_code async for event in events} == {"AGENT_PAUSED"}
    assert model.received == []
    assert telemetry.all("model_call scripted")[0].attributes[OUTCOME] == "blocked"


@pytest.mark.parametrize("turn", [TURN, [HEARD, *TURN]], ids=["audio", "transcribed"])
async def test_a_pause_ends_a_session_of_audio(telemetry, collector, turn):
    model, requests, codes = LiveModel(turns=turn), LiveRequestQueue(), []
    requests.send_realtime(AUDIO)
    async with asyncio.timeout(60), talk(model, requests) as events:
        async for event in events:
            codes.append(event.error_code)
            if event.turn_complete and not event.error_code:
                await collector.lists(pauses=PAUSES)
                requests.send_realtime(AUDIO)
    assert "AGENT_PAUSED" in codes
    assert len(model.received) == 2
