import signal
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("case", "code", "agents"),
    [
        ("default", -signal.SIGTERM, ["first"]),
        ("exits", 7, ["first"]),
        ("chains", 0, ["first"]),
        ("passes on", -signal.SIGTERM, ["first"]),
        ("drains", -signal.SIGTERM, ["first", "last"]),
        ("ignores", 0, []),
        ("stuck", -signal.SIGTERM, []),
    ],
)
def test_sigterm_sends_the_spans_and_ends_the_process_as_it_would(case, code, agents):
    script = Path(__file__).with_name("terminated.py")
    result = subprocess.run([sys.executable, script, case], capture_output=True, text=True)
    spans = [line.split() for line in result.stdout.splitlines()]
    assert result.returncode == code
    assert [span[1] for span in spans if span[0] == "invoke_agent"] == agents
