"""A stand-in for a GPU. Tensors stay on the CPU, but are held to the rules of a second device.

It catches tensors from two devices in one operation, and lists what would make a GPU wait.
It says nothing of a real GPU's speed, memory or kernels.
"""

import sys
from dataclasses import replace

import torch
from matplotlib.figure import Figure
from PIL import Image
from torch.overrides import TorchFunctionMode

import contrastlab as cl
from contrastlab import load_speech
from contrastlab.lessons import presets

DEVICE, CPU = torch.device("xpu", 0), torch.device("cpu")  # a name that no library treats apart
READS = {"item", "tolist", "__bool__", "__int__", "__float__", "__index__", "__format__", "equal"}
UNKNOWN_SIZE = {"nonzero", "unique", "masked_select", "bincount"}
MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "module_load"}
INDEXING = {"__getitem__", "__setitem__"}


def tensors_in(value):
    if isinstance(value, torch.Tensor):
        return [value]
    if isinstance(value, dict):
        return tensors_in(list(value.values()))
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in tensors_in(item)]
    return []


def on_gpu(tensor):
    return getattr(tensor.untyped_storage(), "on_gpu", False)


def place(value):
    for tensor in tensors_in(value):
        tensor.untyped_storage().on_gpu = True
    return value


class PretendGPU(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.waits = []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, dict(kwargs or {})
        if name == "_parse_to":
            return function(*args, **kwargs)
        if name in ("to", "cpu"):
            return self.move(name, *args, **kwargs)
        inputs = tensors_in(args[0] if name == "__deepcopy__" else (args, kwargs))  # not its memo
        there = any(map(on_gpu, inputs))
        if name == "__get__" and function.__self__.__name__ in ("device", "is_cpu"):
            answers = {"device": DEVICE if there else CPU, "is_cpu": not there}
            return answers[function.__self__.__name__]
        if there:
            self.check(name, args, inputs)
        if kwargs.get("device") is not None:
            there = torch.device(kwargs["device"]).type == DEVICE.type
            kwargs["device"] = CPU if there else kwargs["device"]
        if there and name in ("tensor", "new_tensor"):
            self.waits.append(name)
        result = function(*args, **kwargs)
        return place(result) if there else result

    def check(self, name, args, inputs):
        if name in ("numpy", "__array__"):
            raise TypeError("a tensor on the GPU cannot become a NumPy array")
        indices = tensors_in(args[1]) if name in INDEXING else []
        stray = [t for t in inputs if t.ndim and not on_gpu(t)]
        allowed = name in MAY_MIX or all(any(t is index for index in indices) for t in stray)
        if not allowed:
            raise RuntimeError(f"{name} got tensors from two devices")
        if stray or name in READS | UNKNOWN_SIZE or any(t.dtype == torch.bool for t in indices):
            self.waits.append(name)

    def move(self, name, tensor, *args, **kwargs):
        kwargs.pop("copy", None)
        device, dtype, _, layout = torch._C._nn._parse_to(*args, **kwargs)
        there = on_gpu(tensor)
        if name == "cpu" or device is not None:
            there = name == "to" and device.type == DEVICE.type
        if args and isinstance(args[0], torch.Tensor):
            there = on_gpu(args[0])
        moves = there != on_gpu(tensor)
        self.waits += [name] * moves
        layout = layout or torch.preserve_format
        result = tensor.to(dtype or tensor.dtype, copy=moves, memory_format=layout)
        return place(result) if there else result


class Scaler(torch.GradScaler):
    """PyTorch's own scaler and optimiser are trusted, and run as on a CPU."""

    def __init__(self, device, *args, **kwargs):
        super().__init__("cpu", *args, **kwargs)

    def __getattribute__(self, name):
        found = super().__getattribute__(name)
        if name not in ("scale", "unscale_", "step", "update", "get_scale"):
            return found

        def unwatched(*args):
            with torch._C.DisableTorchFunction():
                return found(*args)

        return unwatched


def plug_in(patch):
    """Make the package choose the stand-in, and treat it as CUDA. Enter the mode returned."""
    seeded = cl.seeded
    replacements = {
        "pick_device": lambda device=None: DEVICE if device is None else torch.device(device),
        "runs_ahead": lambda device: device == DEVICE,
        "seeded": lambda seed, device=CPU: seeded(seed),
    }
    for module in [m for name, m in sys.modules.items() if name.startswith("contrastlab")]:
        for name in replacements.keys() & vars(module).keys():
            patch.setattr(module, name, replacements[name])
    patch.setattr(torch, "GradScaler", Scaler)
    load = cl.SentenceEncoder.__init__

    def load_unwatched(*args, **kwargs):  # under the stand-in, loading leaves buffers empty
        with torch.overrides._pop_mode_temporarily():
            load(*args, **kwargs)

    patch.setattr(cl.SentenceEncoder, "__init__", load_unwatched)
    return PretendGPU()


class Hasty(torch.optim.LBFGS):
    def __init__(self, parameters, **options):
        super().__init__(parameters, **options | {"max_iter": 2})


def fewer_recordings(source):
    speech = load_speech(source)
    return replace(speech, train=cl.SpeechSplit(speech.train.clips[::6]))


def shrink_the_gpu_preset(patch, scenes):
    """Scenes for CIFAR-10, fewer recordings, two steps a run or a probe, and the smallest networks.

    Figures are made, but not drawn: the chapters' smoke runs draw them.
    """
    names = "airplane automobile bird cat deer dog frog horse ship truck"

    def save_a_blank(figure, file, **options):
        Image.new("RGB", (8, 8)).save(file, "png")

    patch.setattr(Figure, "savefig", save_a_blank)
    photos = cl.ImageData(scenes.train[:1024], scenes.val[:128], scenes.test[:256], names.split())
    patch.setattr("contrastlab.data.images._load_cifar10", lambda size, seed: photos)
    patch.setattr(cl, "load_speech", fewer_recordings)
    patch.setitem(presets.LONG, "widths", [16, 16, 64])
    patch.setitem(presets.LONG, "strides", [4, 2, 1])
    patch.setattr(cl.Preset, "steps", lambda preset, laptop: 2)
    patch.setattr(torch.optim, "LBFGS", Hasty)
    patch.setattr(cl.Preset, "map_kind", "pca")
    patch.setattr(cl.Preset, "language_model", cl.Preset("smoke").language_model)
