"""CIFAR from its archive to a data set, and a user's own .npz."""

import io
import tarfile

import numpy as np
import pytest

from rai_cli.datasets import cifar, embeddings
from rai_cli.datasets.sources import extraction
from rai_cli.datasets.sources.cifar_archive import read_archive
from rai_cli.errors import InputError

RNG = np.random.default_rng(0)
IMAGES = RNG.integers(0, 256, (120, 32, 32, 3), dtype=np.uint8)


def write_archive(path, images, labels, release="cifar10"):
    """The official layout: label bytes, then the red, green and blue planes. The last sixth is the test set."""
    planes = images.transpose(0, 3, 1, 2).reshape(len(images), -1)
    heads = [labels] if release == "cifar10" else [labels // 5, labels]
    sixths = [part.tobytes() for part in np.split(np.column_stack([*heads, planes]).astype(np.uint8), 6)]
    names = "".join(f"name_{k}\n" for k in range(10 if release == "cifar10" else 100)).encode() + b"\n"
    if release == "cifar10":
        folder, files = "cifar-10-batches-bin", {f"data_batch_{k + 1}.bin": sixths[k] for k in (3, 0, 4, 2, 1)}
        files |= {"test_batch.bin": sixths[5], "batches.meta.txt": names, "readme.html": b"<html>"}
    else:
        folder = "cifar-100-binary"
        files = {"test.bin": sixths[5], "train.bin": b"".join(sixths[:5]), "fine_label_names.txt": names}
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:gz", compresslevel=1) as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(f"{folder}/{name}")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return path


def mean_colours(pixels):
    return pixels.mean(axis=(2, 3))


@pytest.mark.parametrize(("release", "classes"), [("cifar10", 10), ("cifar100", 100)])
def test_reads_the_official_layout(tmp_path, release, classes):
    labels = np.arange(120) % classes
    read = read_archive(write_archive(tmp_path / "a.tar.gz", IMAGES, labels, release), release)
    assert (read.pixels.transpose(0, 2, 3, 1) == IMAGES).all() and (read.labels == labels).all()
    assert (read.n_train, len(read.class_names), read.class_names[3]) == (100, classes, "name_3")


def test_a_wrong_or_damaged_archive_is_named(tmp_path):
    path = write_archive(tmp_path / "a.tar.gz", IMAGES, np.arange(120) % 10)
    with pytest.raises(InputError, match=r"lacks train.bin.*binary version"):
        read_archive(path, "cifar100")
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(InputError, match="Cannot read"):
        read_archive(path, "cifar10")


def test_extraction_goes_on_after_an_interruption(tmp_path, monkeypatch):
    monkeypatch.setattr(extraction, "_PART", 40)
    images = read_archive(write_archive(tmp_path / "a.tar.gz", IMAGES, np.arange(120) % 10), "cifar10")
    target, seen = tmp_path / "out" / "features.npz", []

    def embed(pixels):
        seen.append(len(pixels))
        if len(seen) == 3:
            raise KeyboardInterrupt
        return mean_colours(pixels)

    with pytest.raises(KeyboardInterrupt):
        extraction.extract(images, embed, target)
    assert not target.exists()
    extraction.extract(images, embed, target)
    assert seen == [40] * 4
    with np.load(target) as stored:
        assert np.vstack([stored["x_train"], stored["x_test"]]) == pytest.approx(IMAGES.mean(axis=(1, 2)), rel=1e-3)
    assert not target.with_suffix(".parts").exists()


def test_features_are_built_once_from_an_archive_in_data_dir(tmp_path, monkeypatch, rai_run):
    built = []
    monkeypatch.setattr(cifar, "require_vision", lambda _: None)
    monkeypatch.setattr(cifar, "backbone_features", lambda *settings: built.append(settings) or mean_colours)
    write_archive(tmp_path / "data" / "cifar" / "cifar-10-binary.tar.gz", IMAGES, np.arange(120) % 10)
    for _ in range(2):
        table = rai_run("algo=erm", "dataset=cifar10", "dataset.image_size=64", "download=false").test
    assert built == [("facebook/dinov2-small", 64, False)]
    assert table.n.to_dict() == {"ALL": 20} | {f"class=name_{k}": 2 for k in range(10)}


def test_without_torch_nothing_is_downloaded(monkeypatch):
    monkeypatch.setattr(extraction, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"cifar10-dinov2-small-112.npz.*vision extra"):
        cifar.load(base_url="http://127.0.0.1:9")


def test_the_extractor_gives_the_stored_features(tmp_path, data_dir, monkeypatch):
    pytest.importorskip("torch", reason="needs the vision extra")
    pytest.importorskip("transformers", reason="needs the vision extra")
    try:
        extraction.backbone_features("facebook/dinov2-small", 112, download=False)
    except InputError:
        pytest.skip("needs facebook/dinov2-small in the Hugging Face cache")
    first = np.load(data_dir / "cifar" / "cifar10-first-images.npz")
    archive = write_archive(tmp_path / "a.tar.gz", first["images"][:24], first["labels"][:24])
    ours = cifar.load(path=str(archive), length=1, download=False).features
    stored = cifar.load(data_dir=data_dir, length=1, download=False).features[:24]
    assert (ours * stored).sum(axis=1).min() >= 0.999


def test_the_papers_splits(data_dir):
    even, uneven, tuning = (
        cifar.load(data_dir=data_dir, download=False, **options)
        for options in ({}, {"imbalanced": True}, {"score_on": "validation"})
    )
    (train, test), classes = even.split(0), even.table["class"].cat.codes.to_numpy()
    assert (len(train), len(test), test.min()) == (45_000, 10_000, 50_000)
    assert set(even.split(1)[0]) != set(train)
    assert np.bincount(classes[uneven.split(0)[0]]) / np.bincount(classes[train]) == pytest.approx(
        cifar.KEPT_SHARES, abs=1e-3
    )
    assert (tuning.split(0)[0] == train).all()
    assert set(tuning.split(0)[1]) == set(range(50_000)) - set(train)


def own_arrays():
    y = np.arange(200) % 4
    return RNG.normal(size=(200, 5)) + y[:, None], y


@pytest.mark.parametrize("layout", ["split", "capitals", "words", "column"])
def test_own_features_with_partly_known_classes(tmp_path, rai_run, layout):
    x, y = own_arrays()
    arrays = {
        "split": {"x_train": x[:160], "y_train": y[:160], "x_test": x[160:], "y_test": y[160:]},
        "capitals": {"X": x.astype(np.float16), "Y": y, "class_names": ["a, b", "it's", "c]", "d e"]},
        "words": {"x": x, "y": np.array([b"a", b"b", b"c", b"d"])[y]},
        "column": {"x": x, "y": y[:, None].astype(float)},
    }[layout]
    np.savez(tmp_path / "own.npz", **arrays)
    data = "dataset=embeddings", "dataset.path=own.npz", "dataset.modulo=2"
    sizes = rai_run("algo=rai_fw", "risk=group_chi2", "groups.known=[block]", *data).test.n
    assert len(sizes) == 7 and sizes["ALL"] == sizes["block=0"] + sizes["block=1"] == 40


def test_many_numbered_classes_are_groups(tmp_path, rai_run):
    np.savez(tmp_path / "own.npz", x=RNG.normal(size=(700, 3)), y=np.arange(700) % 70)
    assert len(rai_run("algo=erm", "dataset=embeddings", "dataset.path=own.npz").test) == 71


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x, y: {"features": x, "labels": y}, "lacks x and y"),
        (lambda x, y: {"x_train": x, "y_train": y, "x_test": x}, "lacks y_test"),
        (lambda x, y: {"x_train": x, "y_train": y, "x_test": x[:, :2], "y_test": y}, "5 columns and x_test 2"),
        (lambda x, y: {"x": x, "y": np.eye(4)[y]}, "one label for each"),
        (lambda x, y: {"x": x[..., None], "y": y}, "rows by features"),
        (lambda x, y: {"x": np.where(x > 3, np.nan, x), "y": y}, "NaN"),
        (lambda x, y: {"x": x, "y": y.astype(object)}, "Python objects"),
        (lambda x, y: {"x": x, "y": y + 1, "class_names": list("abcd")}, "from 0 to 3"),
    ],
)
def test_a_wrong_npz_is_named(tmp_path, change, message):
    np.savez(tmp_path / "own.npz", **change(*own_arrays()))
    with pytest.raises(InputError, match=message):
        embeddings.load("own.npz")


def test_a_file_that_is_no_npz_is_named(tmp_path):
    (tmp_path / "own.npz").write_text("x,y\n1,2\n")
    with pytest.raises(InputError, match=r"Cannot read own.npz as a .npz"):
        embeddings.load("own.npz")


def test_a_backbone_gets_its_own_normalisation(tmp_path):
    torch = pytest.importorskip("torch", reason="needs the vision extra")
    transformers = pytest.importorskip("transformers", reason="needs the vision extra")
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    model = transformers.ViTModel(transformers.ViTConfig(**sizes, image_size=32)).eval()
    model.save_pretrained(tmp_path)
    (tmp_path / "preprocessor_config.json").write_text('{"image_mean": [0.5, 0.5, 0.5], "image_std": [0.5, 0.5, 0.5]}')
    pixels = np.random.default_rng(0).integers(256, size=(2, 3, 32, 32), dtype=np.uint8)
    expected = model(pixel_values=torch.tensor(pixels) / 127.5 - 1).last_hidden_state[:, 0].detach()
    np.testing.assert_allclose(extraction.backbone_features(str(tmp_path), 32, False)(pixels), expected, atol=1e-4)
