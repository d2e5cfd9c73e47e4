"""Saved embeddings and encoders, and what every saved file must withstand."""

import errno
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import run, same_state
from tiny_models import save_image_model, save_sentence_model, save_text_model, save_timm_model

import contrastlab as cl
from contrastlab.encoders.pretrained import PretrainedEncoder
from contrastlab.encoders.vectors import MLP
from contrastlab.encoders.whitened import WhitenedCNN
from contrastlab.training.exports import BUILT_IN

FORMATS = Path(__file__).parents[1] / "formats"
NAMES = ["猫/1.png", "=1+1.jpg", "a b,'c\".png"]


@pytest.mark.parametrize("labels", [None, torch.tensor([1, 0, 1])])
def test_embeddings_come_back_whole_under_any_name(tmp_path, labels):
    features, path = torch.randn(3, 4, requires_grad=True), tmp_path / "new" / "mine"
    cl.save_embeddings(path, features, NAMES, labels, ["x", "猫"])
    saved = cl.load_embeddings(path)
    assert torch.equal(saved.features, features) and saved.names == NAMES
    assert saved.class_names == ["x", "猫"]
    assert saved.labels is None if labels is None else torch.equal(saved.labels, labels)
    assert np.load(path)["names"].tolist() == NAMES


@pytest.mark.parametrize(
    "build", [lambda: cl.SmallCNN(widths=(4, 6), strides=(1, 3), seed=3), cl.ResNet18]
)
def test_an_encoder_is_rebuilt_from_its_file(tmp_path, build):
    encoder, images = build(), torch.rand(2, 3, 16, 16)
    encoder(images)  # move the batch-norm statistics
    cl.save_encoder(tmp_path / "e.pt", encoder, size=16)
    loaded, size = cl.load_encoder(tmp_path / "e.pt")
    assert size == 16 and same_state(loaded, encoder)
    assert torch.equal(loaded(images), cl.embed(encoder, images, device="cpu"))


def test_the_bundled_encoder_is_the_long_runs_and_has_learnt(scenes):
    encoder, size = cl.load_encoder("cifar10")
    recipe = cl.load_benchmark("long_run")["recipe"]
    shape = {key: recipe[key] for key in ("widths", "strides")}
    assert size == 32 and not encoder.training and shape.items() <= encoder.arguments.items()
    assert {weight.dtype for weight in encoder.parameters()} == {torch.float32}

    def matched(network):  # the share of views whose nearest other view is of the same image
        first, second = cl.embed_views(network, scenes.val[:100], augment=cl.Augment(hue=0.1))
        return (cl.nearest(first, second, k=1)[1][:, 0] == torch.arange(100)).float().mean()

    assert matched(encoder) > matched(WhitenedCNN(scenes.train, **shape)) + 0.3


def test_your_own_file_named_cifar10_still_loads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cl.save_encoder("cifar10", MLP(3))
    assert isinstance(cl.load_encoder("cifar10")[0], MLP)


def every_encoder(folder):
    """Each built-in encoder with arguments that are not its defaults, and an input for it."""
    images, waves = torch.rand(2, 3, 32, 32), torch.randn(2, 800)
    return [
        (cl.SmallCNN(widths=(4, 6), strides=(np.int64(1), 3)), images),
        (WhitenedCNN(images, widths=(6, 5), strides=(1, 2)), images),
        (cl.ResNet18(seed=1), images),
        (PretrainedEncoder(save_image_model(folder / "vit", "vit"), size=24), images),
        (PretrainedEncoder(save_timm_model(folder / "timm")), images),
        (MLP(5, widths=np.array([7, 3])), torch.randn(2, 5)),
        (cl.SpeechEncoder(bands=3, latent_dim=4, dim=5), waves),
        (cl.SeriesEncoder(2, hop=3, dim=4), torch.randn(2, 2, 20)),
        (cl.LogSpectrum(frames=2), waves),
        (cl.SentenceEncoder(save_text_model(folder / "text"), max_tokens=7), ["Hé", "a long one"]),
    ]


def test_every_built_in_encoder_loads_in_another_process_with_no_network(tmp_path):
    (models := tmp_path / "models").mkdir()
    cases = every_encoder(models)
    assert {type(encoder) for encoder, _ in cases} == set(BUILT_IN.values())
    for number, (encoder, inputs) in enumerate(cases):
        with torch.no_grad():  # stand in for training
            for weights in encoder.parameters():
                weights.add_(0.01 * torch.randn_like(weights))
            encoder(inputs)
            torch.save((inputs, encoder.eval()(inputs)), tmp_path / f"{number}.expected")
        cl.save_encoder(tmp_path / f"{number}.pt", encoder)
    shutil.rmtree(models, ignore_errors=True)
    script = f"""
import torch, contrastlab as cl
for number in range({len(cases)}):
    inputs, expected = torch.load(f"{{number}}.expected")
    torch.testing.assert_close(cl.load_encoder(f"{{number}}.pt")[0](inputs), expected)
"""
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(models)}
    run(sys.executable, "-c", script, cwd=tmp_path, env=offline)


def altered(change, folder):
    if change == "own":
        return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3 * 32 * 32, 4))
    if change == "head":
        encoder = PretrainedEncoder(save_timm_model(folder))
        encoder.layers.head = torch.nn.Linear(16, 3)
        return encoder
    encoder = cl.SmallCNN(seed=int(torch.randint(1000, ())))
    if change == "swapped":
        encoder.layers[2] = torch.nn.GELU()
    elif change == "appended":
        encoder.layers.append(torch.nn.Tanh())
    else:
        encoder.layers[0].stride = (1, 1)
    return encoder


@pytest.mark.parametrize("change", ["own", "head", "swapped", "appended", "stride"])
def test_your_own_or_an_altered_network_loads_into_its_like_only(tmp_path, change):
    path, images = tmp_path / "e.pt", torch.rand(2, 3, 32, 32)
    network, fresh = (altered(change, tmp_path / name) for name in "ab")
    cl.save_encoder(path, network, size=48)
    with pytest.raises(ValueError, match=r"e\.pt.*cannot rebuild.*into=network"):
        cl.load_encoder(path)
    assert cl.load_encoder(path, into=fresh) == (fresh, 48) and not fresh.training
    assert torch.equal(cl.embed(fresh, images), cl.embed(network, images))
    other = cl.SmallCNN()
    with pytest.raises(ValueError, match=r"e\.pt does not fit: \S+ is .* in the file"):
        cl.load_encoder(path, into=other)
    assert same_state(other, cl.SmallCNN())


def test_a_changed_normalisation_is_saved(tmp_path):
    encoder, images = PretrainedEncoder(save_timm_model(tmp_path)), torch.rand(2, 3, 32, 32)
    encoder.mean += 0.3
    cl.save_encoder(tmp_path / "e.pt", encoder)
    loaded, _ = cl.load_encoder(tmp_path / "e.pt")
    assert torch.equal(cl.embed(loaded, images), cl.embed(encoder, images))


def test_text_files_of_0_2_0_give_the_mean_of_64_tokens(tmp_path):
    """They were tuned from a model that has a prompt, its own pooling and a dense layer."""
    texts, expected = torch.load(FORMATS / "vectors_0.2.0.pt")["text"]
    source, run = save_sentence_model(tmp_path), FORMATS / "run_v2_simcse.pt"
    with pytest.raises(ValueError, match="own_pooling is False in the file"):
        cl.load_run(cl.SimCSE(cl.SentenceEncoder(source, max_tokens=64)), run)
    method = cl.SimCSE(cl.SentenceEncoder(source, max_tokens=64, own_pooling=False))
    assert len(cl.load_run(method, run)) == 2
    old, _ = cl.load_encoder(FORMATS / "encoder_v2_pooling.pt")
    cl.save_encoder(tmp_path / "again.pt", old)
    for encoder in (
        method.encoder,
        old,
        cl.load_encoder(tmp_path / "again.pt")[0],
        cl.SentenceEncoder(FORMATS / "sentence_folder_0.2.0"),
    ):
        torch.testing.assert_close(cl.embed(encoder, texts), expected)


def test_a_dinov2_of_0_2_0_keeps_its_size_of_64(tmp_path):
    images, expected = torch.load(FORMATS / "vectors_0.2.0.pt")["dinov2"]
    backbone = PretrainedEncoder(save_image_model(tmp_path, "dinov2"), size=64)
    cl.load_run(cl.SimCLR(backbone, out_dim=4), FORMATS / "run_v2_dinov2.pt")
    for encoder in backbone, cl.load_encoder(FORMATS / "encoder_v2_dinov2.pt")[0]:
        torch.testing.assert_close(cl.embed(encoder, images), expected)


def test_version_3_encoders_still_open():
    texts, text_vectors, rows, row_vectors = torch.load(FORMATS / "encoder_v3_features.pt")
    encoder, _ = cl.load_encoder(FORMATS / "encoder_v3_sentences.pt")
    torch.testing.assert_close(cl.embed(encoder, texts), text_vectors)
    own = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.Tanh())
    cl.load_encoder(FORMATS / "encoder_v3_own.pt", into=own)
    torch.testing.assert_close(own(rows), row_vectors)


@pytest.mark.parametrize("kind", ["mlp", "text", "vit", "timm"])
def test_version_2_encoders_still_open(kind):
    """Never regenerate these files: they stand for the encoders that readers have saved."""
    inputs, expected = torch.load(FORMATS / "encoder_v2_features.pt")[kind]
    encoder, _ = cl.load_encoder(FORMATS / f"encoder_v2_{kind}.pt")
    torch.testing.assert_close(cl.embed(encoder, inputs), expected, atol=1e-4, rtol=0)


def test_version_1_files_still_open():
    encoder, size = cl.load_encoder(FORMATS / "encoder_v1.pt")
    saved = cl.load_embeddings(FORMATS / "embeddings_v1.npz")
    assert (size, saved.names, saved.class_names) == (8, NAMES, ["x", "猫"])
    assert saved.labels.tolist() == [1, 0, 1]
    images = torch.linspace(0, 1, 3 * 3 * 8 * 8).view(3, 3, 8, 8)
    torch.testing.assert_close(cl.embed(encoder, images), saved.features)


FILES = {
    "save_run": (
        lambda path: cl.save_run(cl.SimCLR(cl.SmallCNN()), path),
        lambda path: cl.load_run(cl.SimCLR(cl.SmallCNN()), path),
    ),
    "save_encoder": (lambda path: cl.save_encoder(path, cl.SmallCNN()), cl.load_encoder),
    "save_embeddings": (
        lambda path: cl.save_embeddings(path, torch.randn(3, 40_000), NAMES),
        cl.load_embeddings,
    ),
}


@pytest.mark.parametrize("writer", FILES)
@pytest.mark.parametrize("room", [0, 200_000])
def test_a_full_disk_is_named_and_the_old_file_kept(tmp_path, writer, room):
    resource = pytest.importorskip("resource")
    FILES[writer][0](path := tmp_path / "old")
    precious = path.read_bytes()
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, usual[1]))  # writes then really fail
    try:
        with pytest.raises(OSError) as failure:
            FILES[writer][0](path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert f"old could not be saved: {os.strerror(errno.EFBIG)}" in str(failure.value)
    assert failure.value.errno == errno.EFBIG
    assert path.read_bytes() == precious and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("writer", FILES)
def test_only_an_empty_file_or_one_of_the_same_kind_is_replaced(tmp_path, writer):
    old = {"save_run": "run_v1.pt", "save_encoder": "encoder_v1.pt"}
    for kind in FILES:
        shutil.copy(FORMATS / old.get(kind, "embeddings_v1.npz"), tmp_path / kind)
    np.savez(tmp_path / "data.npz", images=np.zeros((2, 8, 8)))
    torch.save(cl.SmallCNN().state_dict(), tmp_path / "weights.pt")
    (tmp_path / "notes.txt").write_text("precious")
    (tmp_path / "empty").touch()
    save, load = FILES[writer]
    for path in list(tmp_path.iterdir()):
        before = path.read_bytes()
        if path.name == writer == "save_run":
            cl.save_run(cl.SimCLR(cl.SmallCNN()), tmp_path / "untrained" / "run.pt")
            (tmp_path / "untrained" / "run.pt").replace(path)  # a trained run is protected
        if path.name in (writer, "empty"):
            save(path)
            save(path)
            load(path)
        else:
            with pytest.raises(FileExistsError, match=f"{path.name} could not be saved: it is not"):
                save(path)
        assert (path.read_bytes() != before) == (path.name in (writer, "empty"))


def test_the_next_save_clears_what_a_killed_one_left(tmp_path):
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        pass
    killed, live = (tmp_path / f".e[1].pt.{pid}.part" for pid in (ended.pid, os.getppid()))
    killed.touch()
    live.touch()
    cl.save_encoder(tmp_path / "e[1].pt", cl.SmallCNN())
    assert set(tmp_path.iterdir()) == {tmp_path / "e[1].pt", live}


@pytest.mark.parametrize("writer", FILES)
def test_4_kb_of_zeros_anywhere_is_noticed(tmp_path, writer):
    (save, load), path = FILES[writer], tmp_path / "file"
    save(path)
    whole = path.read_bytes()
    for start in np.linspace(0, len(whole) - 4096, 12).astype(int):
        path.write_bytes(whole[:start] + bytes(4096) + whole[start + 4096 :])
        with pytest.raises(ValueError, match="file is damaged"):
            load(path)


@pytest.mark.parametrize("writer", FILES)
def test_one_byte_and_a_zip_of_photos_get_a_short_message(tmp_path, writer):
    (tmp_path / "byte.pt").write_bytes(b"\x80")
    with zipfile.ZipFile(tmp_path / "photos.zip", "w") as archive:
        for number in range(500):
            archive.writestr(f"cats/{number}.jpg", "a photo")
    for name, cause in {"byte.pt": "damaged", "photos.zip": "a zip of other files"}.items():
        with pytest.raises(ValueError, match=f"{name} is {cause}.*{writer}$"):
            FILES[writer][1](tmp_path / name)


def test_a_file_written_without_checksums_opens(tmp_path):
    torch.serialization.set_crc32_options(False)
    try:
        cl.save_encoder(tmp_path / "e.pt", cl.SmallCNN(seed=4))
    finally:
        torch.serialization.set_crc32_options(True)
    assert same_state(cl.load_encoder(tmp_path / "e.pt")[0], cl.SmallCNN(seed=4))


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_foreign_damaged_and_newer_files_are_named_and_never_run(tmp_path):
    path, ran = tmp_path / "file.npz", tmp_path / "ran"
    kind = {"format": "contrastlab embeddings", "version": 1}
    for write, load, cause in [
        (lambda: np.savez(path, **kind, features=[Trap(ran)]), cl.load_embeddings, "damaged"),
        (lambda: np.savez(path, **kind | {"version": 2}), cl.load_embeddings, "version 2"),
        (lambda: path.write_bytes(path.read_bytes()[:99]), cl.load_embeddings, "damaged"),
        (lambda: torch.save(Trap(ran), path), cl.load_encoder, "damaged"),
        (lambda: shutil.copy(FORMATS / "encoder_v1.pt", path), cl.load_embeddings, "save_embed"),
        (lambda: shutil.copy(FORMATS / "run_v2.pt", path), cl.load_encoder, "save_encoder"),
    ]:
        write()
        with pytest.raises(ValueError, match=rf"file\.npz.*{cause}"):
            load(path)
    assert not ran.exists()
    with pytest.raises(ValueError, match="names must hold one name"):
        cl.save_embeddings(path, torch.ones(3, 2), "abc")
    with pytest.raises(ValueError, match=r"encoder must be an nn\.Module"):
        cl.save_encoder(path, cl.SmallCNN().state_dict())
