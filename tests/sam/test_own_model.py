"""A model in a folder of the user's own. It is tiny and untrained, so its masks mean nothing."""

import json
from copy import deepcopy

import numpy as np
import pytest
from PIL import Image

from dprobws import CostSettings, Session
from dprobws_app.cli.main import main
from tests.sam.test_weights import IMAGE, SEEDS

BACKBONE = {
    "model_type": "sam2_hiera_det_model",
    "hidden_size": 4,
    "embed_dim_per_stage": [4, 8, 16, 32],
    "blocks_per_stage": [1, 1, 1, 1],
    "num_attention_heads_per_stage": [1, 1, 1, 1],
    "global_attention_blocks": [],
}
CONFIG = {
    "vision_config": {
        "backbone_config": BACKBONE,
        "backbone_channel_list": [32, 16, 8, 4],
        "fpn_hidden_size": 32,
    },
    "prompt_encoder_config": {"hidden_size": 32},
    "mask_decoder_config": {"hidden_size": 32, "mlp_dim": 32, "num_attention_heads": 2},
}


@pytest.fixture
def loaded(tmp_path, monkeypatch):
    """The folders loaded, while `models/tiny` holds a model and nothing may download."""
    torch = pytest.importorskip("torch")
    from safetensors.torch import save_file

    from dprobws.costs.sam import network

    torch.manual_seed(0)
    config = network.Sam2Config(**deepcopy(CONFIG))
    weights = {name: each.clone() for name, each in network.Sam2Model(config).state_dict().items()}
    folder = tmp_path / "models" / "tiny"
    folder.mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps(CONFIG))
    save_file(weights, folder / "model.safetensors")

    folders, load = [], network.load_network
    monkeypatch.setattr(network, "load_network", lambda path: folders.append(path) or load(path))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, **__: pytest.fail("download"))
    monkeypatch.chdir(tmp_path)
    return folders


def test_the_flag_and_the_setting_use_the_folder(loaded, tmp_path):
    np.save("image.npy", IMAGE), np.save("seeds.npy", SEEDS)
    command = ["segment", "image.npy", "seeds.npy", "-o", "labels.png"]
    assert main([*command, "--sam-model", "models/tiny"]) == 0
    assert loaded == [tmp_path / "models" / "tiny"]
    session = Session(IMAGE, SEEDS, costs=CostSettings("sam", sam_model="models/tiny"))
    assert np.array_equal(Image.open("labels.png"), session.result().labels)
    assert main([*command, "--sam-model", "models/tiny", "--costs", "gradient"]) != 0


def test_a_project_finds_the_folder_from_anywhere(loaded, tmp_path, monkeypatch):
    Session(IMAGE, SEEDS, costs=CostSettings("sam", sam_model="models/tiny")).save("a.dprobws")
    monkeypatch.chdir("models")
    assert Session.open(tmp_path / "a.dprobws").result().label_ids.tolist() == [1, 2]
    assert loaded == [tmp_path / "models" / "tiny"]
