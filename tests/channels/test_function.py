import pytest

SOURCE = """
from daybreak import Result, deduplicates

calls = []

def plain(send):
    calls.append(send.user_id)
    if send.user_id == "raises" and calls.count("raises") == 1:
        raise ValueError(send.address)
    return Result.nothing() if send.user_id == "quiet" else None

@deduplicates
def careful(send):
    return plain(send)
"""


@pytest.mark.parametrize(("function", "doubt"), [("plain", "no_answer"), ("careful", "delivered")])
def test_the_operator_s_own_function(start, tmp_path, monkeypatch, function, doubt):
    (tmp_path / f"own_{function}.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    parameters = {"PythonChannel": f"own_{function}:{function}"}
    rig = start("06-01T08:00", "moto", parameters, real_channels=True, default_channel="python")
    for user in ("sent", "quiet", "raises"):
        rig.save(user, zone="UTC", address="private@example.com")
    rig.until("06-01T09:30")
    outcomes = [rig.ledger(user)[0][1] for user in ("sent", "quiet", "raises")]
    assert outcomes == ["delivered", "nothing_to_send", doubt]
    assert "ValueError" in rig.logs.getvalue()
    assert "private@" not in rig.logs.getvalue()
