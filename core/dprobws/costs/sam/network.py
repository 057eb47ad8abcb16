"""The network itself, through transformers."""

import json
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from transformers import Sam2Config, Sam2Model

from dprobws.costs.sam.prompts import INPUT_SIDE, Prompt
from dprobws.costs.sam.weights import CONFIG_FILE, WEIGHTS_FILE, first_line
from dprobws.errors import InputError
from dprobws.features.filters import Floats
from dprobws.runtime.threads import thread_count

# ImageNet's, with which the model was trained.
_MEAN = (0.485, 0.456, 0.406)
_DEVIATION = (0.229, 0.224, 0.225)
_KNOWN_TEXT = ("sam2_hiera_det_model", "sam2_vision_model", "gelu")

Embedding = list[torch.Tensor]


class Network:
    """SAM 2, on a GPU if there is one. One thread may encode while others decode."""

    def __init__(self, folder: Path) -> None:
        self._device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        try:
            # Built from these two files by hand, so that nothing else in the folder is ever read.
            stated = json.loads((folder / CONFIG_FILE).read_bytes(), object_hook=_without_text)
            parts = ("vision_config", "prompt_encoder_config", "mask_decoder_config")
            model = Sam2Model(Sam2Config(**{part: stated[part] for part in parts}))
            # A checkpoint also has weights for video, which are not needed.
            loaded = model.load_state_dict(load_file(folder / WEIGHTS_FILE), strict=False)
            if loaded.missing_keys:
                raise ValueError(f"it lacks {loaded.missing_keys[0]}")
        except Exception as error:  # On damaged files, the loaders raise errors of every kind.
            raise InputError(
                f"{folder} is damaged or no SAM 2 model: replace it, or delete it to download it "
                f"again ({first_line(error)})"
            ) from error
        self._model = model.eval().to(self._device)
        # The decoder computes four masks and returns some. This makes it return them all.
        self._model.mask_decoder._dynamic_multimask_via_stability = lambda *outputs: outputs
        self._model.mask_decoder.dynamic_multimask_via_stability = True
        transformer = self._model.mask_decoder.transformer
        transformer.register_forward_pre_hook(_channels_last, with_kwargs=True)
        with torch.inference_mode():
            self._positions = self._model.get_image_wide_positional_embeddings()

    @torch.inference_mode()
    def encode(self, rgb: NDArray[np.uint8], progress: Callable[[float], None]) -> Embedding:
        """`rgb` is `INPUT_SIDE` square. `progress` is called after each block, and may raise."""
        torch.set_num_threads(min(thread_count(), torch.get_num_threads()))
        values = ((rgb / 255 - _MEAN) / _DEVIATION).astype(np.float32)
        blocks = self._model.vision_encoder.backbone.blocks
        hooks = [
            block.register_forward_hook(lambda *_, done=done: progress(done / (len(blocks) + 1)))
            for done, block in enumerate(blocks, 1)
        ]
        try:
            return self._model.get_image_embeddings(self._tensor(values).permute(2, 0, 1)[None])
        finally:
            for hook in hooks:
                hook.remove()

    @torch.inference_mode()
    def decode(
        self, embedding: Embedding, prompt: Prompt, mask: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """The logits of four masks, and the IoU that the network expects of each.

        The first mask is for unambiguous prompts. The others are three readings of an ambiguous
        one. `mask` has the logits of an earlier answer.
        """
        torch.set_num_threads(min(thread_count(), torch.get_num_threads()))
        places = np.array([(point.x, point.y) for point in prompt], np.float32) * INPUT_SIDE - 0.5
        sparse, dense = self._model.prompt_encoder(
            self._tensor(places)[None, None],
            self._tensor(np.array([point.kind for point in prompt], np.int32))[None, None],
            None,
            None if mask is None else self._tensor(mask)[None, None],
        )
        *fine, coarse = embedding
        masks, scores, *_ = self._model.mask_decoder(
            coarse, self._positions, sparse, dense, False, fine
        )
        return masks[0, 0].float().cpu().numpy(), scores[0, 0].float().cpu().numpy()

    def _tensor(self, values: NDArray[Any]) -> torch.Tensor:
        return torch.from_numpy(values).to(self._device)


def _without_text(settings: dict[str, Any]) -> dict[str, Any]:
    """Text in a model's settings could name code to fetch and run, so unknown text is dropped."""
    return {
        name: value
        for name, value in settings.items()
        if not isinstance(value, str) or value in _KNOWN_TEXT
    }


def _channels_last(_: Any, arguments: Any, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Lay out the decoder's input as its layers read it, which spares a copy in each of them."""
    for name in "image_embeddings", "image_positional_embeddings":
        options[name] = options[name].contiguous(memory_format=torch.channels_last)
    return arguments, options


@lru_cache(1)
def load_network(folder: Path) -> Network:
    return Network(folder)
