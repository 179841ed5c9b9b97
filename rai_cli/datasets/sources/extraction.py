"""From images to the features of a pretrained network. Only this needs the `vision` extra."""

import hashlib
import inspect
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from rai_cli.basics.arrays import Array, Floats
from rai_cli.datasets.sources.cifar_archive import Images
from rai_cli.errors import InputError
from rai_cli.system.files import atomic
from rai_cli.system.progress import progress_bar

Embed = Callable[[Array], Floats]

_BATCH = 50
_PART = 500  # images between saves, which is all that an interruption loses
_IMAGENET_MEAN, _IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def require_vision(features: Path | None = None) -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        absent = f"There is no {features}. " if features else ""
        raise InputError(
            f"{absent}Building features from the images needs the vision extra "
            "(in a checkout: pip install '.[vision]'). Or name a .npz of features with dataset.path."
        )


def backbone_features(backbone: str, image_size: int, download: bool) -> Embed:
    """The pooled output of a Hugging Face model, by name or folder, on a GPU if there is one."""
    require_vision()
    import torch
    from transformers import AutoModel, ImageProcessingMixin

    device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        model = AutoModel.from_pretrained(backbone, local_files_only=not download, trust_remote_code=False)
    except (OSError, ValueError) as error:
        step = "Check dataset.backbone" + ("" if download else ", or allow the download")
        raise InputError(f"Cannot load the backbone {backbone!r}: {str(error).splitlines()[0]} {step}.") from None
    if model.main_input_name != "pixel_values":
        raise InputError(f"The backbone {backbone!r} is not an image model. Check dataset.backbone.")
    model = model.to(device, torch.float32).eval()
    own: dict[str, Any] = {}
    with suppress(OSError):  # it may not say
        own = ImageProcessingMixin.get_image_processor_dict(backbone, local_files_only=not download)[0]
    scaling = own.get("image_mean", _IMAGENET_MEAN), own.get("image_std", _IMAGENET_DEVIATION)
    scaling = scaling if own.get("do_normalize", True) else (0.0, 1.0)
    mean, deviation = (torch.tensor(each, device=device).reshape(-1, 1, 1) for each in scaling)
    # A pooler with weights is often missing from the checkpoint, and would then be random.
    pools = not any("pooler" in name for name, _ in model.named_parameters())
    takes = inspect.signature(model.forward).parameters
    options = {"interpolate_pos_encoding": True} if "interpolate_pos_encoding" in takes else {}

    @torch.inference_mode()
    def embed(pixels: Array) -> Floats:
        images = torch.tensor(pixels, device=device) / 255
        images = torch.nn.functional.interpolate(images, image_size, mode="bicubic", align_corners=False)
        output = model(pixel_values=(images - mean) / deviation, **options)
        pooled = getattr(output, "pooler_output", None) if pools else None
        return (output.last_hidden_state[:, 0] if pooled is None else pooled).flatten(1).cpu().numpy()

    return embed


def extract(images: Images, embed: Embed, target: Path) -> None:
    """Write the features to a .npz file. Finished parts are kept beside it, so that a second call goes on."""
    parts = target.with_suffix(".parts")
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_name(f".{target.name}.lock")):
        if target.is_file():  # another run built it meanwhile
            return
        print(f"Building {target}. If this is interrupted, run it again to go on.", file=sys.stderr)
        with progress_bar("Extracting features", len(images.pixels)) as advance:
            starts = range(0, len(images.pixels), _PART)
            x = np.concatenate([_part(images.pixels[at : at + _PART], embed, parts, advance) for at in starts])
        y, n = images.labels, images.n_train
        with atomic(target) as scratch, scratch.open("wb") as file:
            np.savez(file, x_train=x[:n], y_train=y[:n], x_test=x[n:], y_test=y[n:], class_names=images.class_names)
        shutil.rmtree(parts)


def _part(pixels: Array, embed: Embed, folder: Path, advance: Callable[..., None]) -> Floats:
    path = folder / f"{hashlib.sha256(pixels.tobytes()).hexdigest()[:24]}.npy"  # other images never match it
    with suppress(OSError, ValueError, EOFError):  # absent or damaged
        features = np.load(path)
        advance(len(features))
        return features
    batches = []
    for start in range(0, len(pixels), _BATCH):
        batches.append(embed(pixels[start : start + _BATCH]).astype(np.float16))
        advance(len(batches[-1]))
    features = np.concatenate(batches)
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.save(file, features)
    return features
