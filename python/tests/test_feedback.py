import json
import uuid

from google.adk.telemetry import ContentCapturingMode

from agentcol import harmless, record_evaluation, send_feedback


def sent_to(collector):
    return [json.loads(request.body) for request in collector.requests]


def test_a_second_try_has_the_id_of_the_first(collector):
    collector.answer = lambda _: (503 if len(collector.requests) == 1 else 200, {"ok": True})
    run = uuid.uuid4()

    assert send_feedback(run, "thumbs", False, label="down") == {"ok": True}
    first, second = sent_to(collector)
    assert first == second
    assert first.items() >= {"run_id": str(run), "score": 0, "label": "down"}.items()
    assert first["id"]


def test_a_comment_leaves_only_where_the_mode_allows(collector):
    for mode in (None, "SPAN_ONLY", "nonsense", "event_only", ContentCapturingMode.SPAN_AND_EVENT):
        send_feedback("e-1", "thumbs", 0, comment="CANARY", capture_mode=mode)
    assert [body["comment"] for body in sent_to(collector)] == [None] * 3 + ["CANARY"] * 2


def test_a_failure_is_given_and_never_raised(collector):
    collector.answer = lambda _: (400, {"message": "name is required"})
    assert "name is required" in send_feedback("e-1", "", 1)["error"]
    for score in (float("nan"), "good"):
        assert send_feedback("e-1", "thumbs", score)["ok"] is False
    assert len(collector.requests) == 1


def test_an_evaluation_outside_a_run_points_to_feedback(sdk, caplog, monkeypatch):
    sdk.clear()
    monkeypatch.setattr(harmless, "_warned", set())
    record_evaluation("thumbs", 0)
    assert "send_feedback" in caplog.text
    assert not sdk.spans
