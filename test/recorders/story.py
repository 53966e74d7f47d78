"""The conversation that every recording plays: two runs, four model calls, one failing tool."""

from dataclasses import dataclass, field
from typing import Any

EMAIL = "olivia.canary@example.com"
CARD = "4111 1111 1111 1111"
CONTENT = ["SYS", "USER", "REPLY", "THOUGHT", "ARG", "RESULT", "STATE", "TEMP", "CRED", "ERR"]
CANARIES = [*(f"CANARY_{name}" for name in CONTENT), EMAIL, CARD]

AGENT = "support_agent"
SESSION = "session-1"
USER = "user-1"
INSTRUCTION = "You are a support agent for a web shop. CANARY_SYS"
QUESTIONS = [
    f"Where is my order? CANARY_USER My address is\n{EMAIL}",
    f"Charge my card {CARD} for express delivery. CANARY_USER",
]


@dataclass(frozen=True)
class Turn:
    """One answer of the model. Input includes cached tokens; output includes reasoning."""

    input_tokens: int
    cached_tokens: int
    output_tokens: int
    reasoning_tokens: int = 0
    thought: str = ""
    text: str = ""
    tool: str = ""
    arguments: dict[str, Any] = field(default_factory=dict)


TURNS = [
    Turn(
        1200,
        0,
        60,
        reasoning_tokens=32,
        thought="I should look the order up. CANARY_THOUGHT",
        tool="lookup_order",
        arguments={"order": "A-17 CANARY_ARG", "api_key": "CANARY_CRED"},
    ),
    Turn(1400, 1024, 30, text="Your order has shipped. CANARY_REPLY"),
    Turn(1600, 1024, 50, tool="charge_card", arguments={"card": CARD, "amount": 12.5}),
    Turn(1800, 1280, 40, text="The card was declined. CANARY_REPLY"),
]

TRUTH = {
    "runs": len(QUESTIONS),
    "model_calls": len(TURNS),
    "input_tokens": sum(turn.input_tokens for turn in TURNS),
    "output_tokens": sum(turn.output_tokens for turn in TURNS),
    "tool_calls": {turn.tool: 1 for turn in TURNS if turn.tool},
    "tool_errors": 1,
    "cache_read_tokens": sum(turn.cached_tokens for turn in TURNS),
    "cache_write_tokens": 0,
    "reasoning_tokens": sum(turn.reasoning_tokens for turn in TURNS),
}


def lookup_order(order: str, api_key: str) -> dict[str, Any]:
    """Looks an order up."""
    return {
        "status": "shipped CANARY_RESULT",
        "state": {"temp:scratch": "CANARY_TEMP", "user:tier": "gold"},
    }


def charge_card(card: str, amount: float) -> str:
    """Charges a card."""
    raise ValueError(f"Card {card} was declined. CANARY_ERR")
