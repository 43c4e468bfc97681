"""Each long step of a run on features says how far it has come."""

from circuit_review import measure

from .transcoders import plant_route, planted_pairs, save_transcoders

ROUTE = {"id": "c", "candidate": ["f0.0"], "receivers": ["f2.0"]}


def test_the_search_for_controls_tells_its_progress(tmp_path, monkeypatch):
    save_transcoders(tmp_path / "features", plant_route(tmp_path / "tiny"))
    monkeypatch.setattr("circuit_review.core.models.transcoders._BYTES_AT_ONCE", 1024)
    told = []
    measure(
        ROUTE,
        planted_pairs(),
        "tiny",
        transcoders="features",
        progress=lambda *step: told.append(step),
    )
    shares = [
        share for stage, share in told if stage == "searching layer 0's features for controls"
    ]
    assert shares == sorted(shares) and shares[0] == 0 and 0.5 <= shares[-1] < 1
