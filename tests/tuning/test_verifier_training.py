"""The verifier's training. These need PyTorch, from the `tuning` extra."""

import numpy as np
import pytest
from app_support import ROOT, output_of
from evaluation_support import write_labelled_clip
from probes import load_probe
from stage_support import UNIT, centre_box
from staged_scenes import Stage

from edgetrack.tracking.methods.verifier import WEIGHTS, weight_table

torch = pytest.importorskip("torch")


def test_the_core_computes_what_was_trained(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from tuning.verifier.export import load_weights, save_weights
    from tuning.verifier.network import input_channels

    stage = Stage(0, noise=3)
    frames = [stage.frame((stage.target, (8 + n, 80, 48, 40)), shake=(9 * n, 0)) for n in range(10)]
    boxes = [centre_box(32 + 2 * n, 100 - n, 48 + n, 40) for n in range(10)]
    reader = load_probe("probe_verifier").Verifier(weight_table())
    crops = torch.tensor(np.array([reader.verify(*pair)[1] for pair in zip(frames, boxes, strict=True)]))
    crops = crops.flatten(-2).float()[None]
    channels = input_channels(crops, crops[:, :, 0].clamp(max=1))
    model = load_weights(WEIGHTS, channels)
    with torch.no_grad():
        expected = model(channels)[0][0].numpy()
    save_weights(model, tmp_path / "weights.npy")

    core = load_probe("probe_verifier").Verifier(weight_table(tmp_path / "weights.npy"))
    for slot in range(3):
        core.add_reference(frames[slot], boxes[slot], slot)
    verdicts = [core.verify(*pair)[0] for pair in zip(frames[3:], boxes[3:], strict=True)]
    answers = [
        [v["target"], v["unoccluded"], v["overlap"], *(4 * c for c in v["correction"].values()), v["identity"]]
        for v in verdicts
    ]
    assert abs(np.array(answers) / UNIT - expected).mean() < 0.1 * expected.std(axis=0).mean()


def test_loaded_weights_are_saved_as_they_were(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from tuning.verifier.export import load_weights, save_weights

    torch.manual_seed(0)
    save_weights(load_weights(WEIGHTS, torch.randn(2, 10, 6, 32 * 32)), tmp_path / "again.npy")
    before, after = weight_table().astype(int), weight_table(tmp_path / "again.npy")
    assert abs(after - before).mean() < 0.01 * abs(before).mean()


@pytest.mark.parametrize("start", [(), ("--refine", WEIGHTS)])
def test_the_command_writes_weights_that_the_core_can_load(tmp_path, monkeypatch, start):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(ROOT)
    write_labelled_clip(tmp_path, "demo", 30)
    printed = output_of("-m", "tuning.verifier", tmp_path, "--steps", 12, "--into", tmp_path, *start)
    assert "1 clips fitted: overlap before" in printed
    assert weight_table(tmp_path / "verifier.npy").shape == weight_table().shape
