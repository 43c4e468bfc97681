"""Each long step of a run on features says how far it has come."""

import pytest

from circuit_review import measure, pack, replay

from .transcoders import plant_route, planted_pairs, save_transcoders

ROUTE = {"id": "c", "candidate": ["f0.0"], "receivers": ["f2.0"]}


@pytest.fixture(params=["measure", "replay"])
def shares(request, tmp_path, monkeypatch):
    """By stage, from a run whose transcoders come from the hub."""
    snapshot, told = tmp_path / ("a" * 40), {}
    save_transcoders(snapshot, plant_route(tmp_path / "tiny"))

    def download(repository, file, revision, tqdm_class):
        with tqdm_class(total=400, unit="B") as bar:
            bar.update(100)
            bar.update(300)
        return snapshot / file

    def progress(stage, share):
        told.setdefault(stage, []).append(share)

    monkeypatch.setattr("circuit_review.core.models.transcoders.hf_hub_download", download)
    monkeypatch.setattr("circuit_review.core.models.transcoders._BYTES_AT_ONCE", 1024)
    scope = {"transcoders": "owner/set", "pairs_public": True}
    measured = measure(ROUTE, planted_pairs(), "tiny", progress=progress, **scope)
    if request.param == "replay":
        pack(measured, "out")
        told.clear()
        replay("out", progress=progress)
    return told


def test_a_download_and_the_search_for_controls_tell_their_progress(shares):
    assert shares["downloading the transcoders' layer_0.safetensors"] == [0.25, 1.0]
    searching = shares["searching layer 0's features for controls"]
    assert searching == sorted(searching) and searching[0] == 0 and 0.5 <= searching[-1] < 1
