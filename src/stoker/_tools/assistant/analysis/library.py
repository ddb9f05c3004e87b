"""What the functions and methods of stoker, and a few of NumPy and PyTorch, give."""

from collections.abc import Sequence

import libcst as cst

from stoker._graph.operator import Operator
from stoker._tools.assistant.analysis.declarations import Found
from stoker._tools.assistant.analysis.values import DYNAMIC_DATA, PLAIN, UNKNOWN, Arguments, Kind, KnownValue, join_all
from stoker._tools.assistant.names import DYNAMIC, FN, is_under

SIZES_OF_FILES = "its samples have the sizes of their files"
_MAKES_RAGGED = {
    "decoders.image_random_crop": "each sample is a random crop of its own size",
    "ssd_random_crop": "each sample is a random crop of its own size",
}
_KEEPS_SHAPES = (
    *("decoders.image", "decoders.audio", "flip", "copy", "brightness", "contrast", "brightness_contrast", "hsv"),
    *("hue", "saturation", "color_twist", "color_space_conversion", "gaussian_blur", "erase", "noise.gaussian"),
    *("cast", "normalize", "transpose", "jpeg_compression_distortion", "noise.shot", "noise.salt_and_pepper"),
)
_FIRST_OUTPUT_IS_FILES = ("readers.file", "readers.coco")
_FILLED_ARRAYS = {
    f"{module}.{name}" for module in ("numpy", "torch", "cupy") for name in ("zeros", "ones", "empty", "full")
}
_ARRAYS_OF = {"numpy.array", "numpy.asarray", "numpy.float32", "numpy.int32", "numpy.uint8", "torch.tensor"}
_SAME_TENSOR = ("float", "half", "long", "contiguous", "permute", "squeeze", "unsqueeze", "detach", "pin_memory")


def device_of(value: KnownValue | None) -> str | None:
    """The usual `"cuda" if available else "cpu"` counts as the GPU."""
    options = {str(option).partition(":")[0] for option in value.options} if value else set()
    return "gpu" if options & {"gpu", "cuda", "mixed"} else "cpu" if options == {"cpu"} else None


def combined(operands: list[KnownValue], source: cst.CSTNode) -> KnownValue:
    """The result of a dynamic call or of arithmetic: a batch if any operand is one."""
    batches = [operand for operand in operands if operand.kind in (Kind.BATCH, Kind.SAMPLES)]
    data = [operand for operand in operands if operand.kind not in (Kind.PLAIN, Kind.SEQUENCE)]
    devices = {operand.device for operand in data}
    result = KnownValue(
        Kind.DATA, source=source, device="gpu" if "gpu" in devices else None if None in devices else "cpu"
    )
    if batches:
        return result.but(kind=Kind.BATCH, batch_size=batches[0].batch_size)
    if any(operand.kind not in (Kind.TENSOR, Kind.EXPORTED) for operand in data):
        return result
    draws = [operand.single_draw for operand in data if operand.single_draw]
    return result.but(kind=Kind.TENSOR, single_draw=draws[0] if draws else None)


def operator_result(found: Found, arguments: Arguments, call: cst.Call) -> KnownValue:
    declaration = found.declaration
    result = KnownValue(Kind.NODE) if found.root == FN else _dynamic_result(declaration, arguments, call)
    if declaration.output_count is Operator.output_count and declaration.operator_name != "decoders.audio":
        return result
    if declaration.operator_name == "resize" and arguments.get("save_attrs") is None:
        return result
    return KnownValue(Kind.OUTPUTS, items=(result, result.but(ragged=None)))


def _dynamic_result(declaration: type[Operator], arguments: Arguments, call: cst.Call) -> KnownValue:
    # Something like `probability=args.p` is a setting, and not a batch.
    settings = {one.keyword.value for one in call.args if one.keyword and isinstance(one.value, cst.Attribute)}
    varying = [
        PLAIN if name == "probability" and name in settings and value.kind is Kind.UNKNOWN else value
        for name, value in arguments.named.items()
        if name in declaration.arguments and declaration.arguments[name].per_sample
    ]
    result = combined([*arguments.positional, *varying, *[UNKNOWN] * arguments.is_open], call)
    if device := arguments.get("device"):
        result = result.but(device=device_of(device))
    if (size := arguments.named.get("batch_size")) and not size.is_none:
        result = result.but(kind=Kind.BATCH, batch_size=size.integer, single_draw=None)
    is_generator = declaration.is_random and (declaration.operator_name.startswith("random.") or not declaration.inputs)
    if result.kind is Kind.TENSOR and is_generator:
        return result.but(single_draw=call)
    return result.but(ragged=_why_ragged(declaration.operator_name, arguments) if result.kind is Kind.BATCH else None)


def _why_ragged(name: str, arguments: Arguments) -> str | None:
    inherited = arguments.positional[0].ragged if arguments.positional else None
    if name == "resize" and not arguments.is_open:
        sizes = {"size", "resize_x", "resize_y", "resize_shorter", "resize_longer"} & arguments.named.keys()
        return inherited if len(sizes) == 1 and "size" not in sizes and "mode" not in arguments.named else None
    if name == "crop_mirror_normalize" and not arguments.is_open:
        return None if any(argument.startswith("crop") for argument in arguments.named) else inherited
    return _MAKES_RAGGED.get(name) or (inherited if name in _KEEPS_SHAPES else None)


def reader_item(found: Found | None, size: KnownValue | None, is_call: bool) -> KnownValue:
    """What a reader gives at each step. A call gives a lone output as it is, and `next_epoch` in a tuple."""
    one = KnownValue(Kind.BATCH, batch_size=size.integer) if size else KnownValue(Kind.TENSOR)
    if found is None:
        return KnownValue(Kind.OUTPUTS, items=(one,))
    one = one.but(device="cpu" if found.declaration.devices == ("cpu",) else None)
    if found.declaration.output_count is Operator.output_count:
        return one if is_call else KnownValue(Kind.OUTPUTS, items=(one,))
    is_files = size and found.declaration.operator_name in _FIRST_OUTPUT_IS_FILES
    return KnownValue(Kind.OUTPUTS, items=(one.but(ragged=SIZES_OF_FILES if is_files else None), one))


def function_result(name: str, arguments: Arguments, call: cst.Call) -> KnownValue:
    first = arguments.positional[0] if arguments.positional else UNKNOWN
    if is_under(name, f"{DYNAMIC}.math"):
        return combined([*arguments.all(), *[UNKNOWN] * arguments.is_open], call)
    if is_under(name, DYNAMIC):
        return _converted(name.removeprefix(f"{DYNAMIC}."), first, arguments, call)
    if name == "stoker.Pipeline":
        return KnownValue(Kind.PIPELINE)
    if name == "torch.device":
        return KnownValue(Kind.PLAIN, first.options)
    if name in _FILLED_ARRAYS or name in ("numpy.arange", "numpy.random.rand", "torch.rand", "torch.randn"):
        is_unpacked = (
            len(arguments.positional) > 1 and name.startswith(("torch.", "numpy.random")) and "full" not in name
        )
        is_shape = name != "numpy.arange" or len(arguments.positional) == 1
        extents = arguments.positional if is_unpacked else first.items or [first]
        return _array(extents, call) if is_shape else PLAIN
    if name == "numpy.random.randint":
        size = arguments.get("size", 2)
        return _array(size.items or [size], call) if size else PLAIN
    if name in _ARRAYS_OF and first.host_copy:
        return KnownValue(Kind.EXPORTED, host_copy=first.host_copy)
    if name in _ARRAYS_OF:
        return PLAIN.but(shape=_shape_of(first))
    if name in ("torch.from_dlpack", "torch.as_tensor", "torch.from_numpy") and first.host_copy:
        return KnownValue(Kind.EXPORTED, host_copy=first.host_copy)
    if name.startswith("torch.") and name.endswith(("DataParallel", ".compile")) and first.kind is Kind.GPU_MODEL:
        return first
    return UNKNOWN


def _array(extents: Sequence[KnownValue], call: cst.Call) -> KnownValue:
    """Its `changes_in` is about its shape."""
    shape = tuple(extent.integer for extent in extents if extent.integer is not None)
    changes_in = frozenset().union(*(extent.changes_in for extent in extents))
    return PLAIN.but(shape=shape if len(shape) == len(extents) else None, source=call, changes_in=changes_in)


def _converted(name: str, data: KnownValue, arguments: Arguments, call: cst.Call) -> KnownValue:
    device = arguments.get("device", 2 if name != "imread" else None)
    result = KnownValue(Kind.TENSOR, source=call, device=device_of(device) if device else data.device)
    if name in ("tensor", "as_tensor", "Tensor"):
        return result.but(shape=_shape_of(data))
    if name == "imread":
        kind = {Kind.SEQUENCE: Kind.BATCH, Kind.BATCH: Kind.BATCH}.get(data.kind, Kind.DATA)
        return result.but(kind=Kind.TENSOR if isinstance(data.constant, str) else kind)
    if name == "Batch.broadcast":
        return KnownValue(Kind.BATCH, source=call)
    if name not in ("batch", "as_batch", "Batch"):
        return UNKNOWN
    if data.kind is not Kind.SEQUENCE:
        return result.but(kind=Kind.BATCH, ragged=data.ragged, batch_size=data.batch_size)
    shapes = [shape for shape in dict.fromkeys(map(_shape_of, data.items)) if shape is not None]
    ragged = f"it has samples of shapes {shapes[0]} and {shapes[1]}" if len(shapes) > 1 else None
    return result.but(kind=Kind.BATCH, batch_size=len(data.items), ragged=ragged)


def _shape_of(value: KnownValue) -> tuple[int, ...] | None:
    if value.kind is not Kind.SEQUENCE:
        return value.shape
    inner = _shape_of(join_all(value.items))
    return None if inner is None else (len(value.items), *inner)


def sends_to_gpu(method: str, arguments: Arguments) -> bool:
    return method == "cuda" or (method == "to" and device_of(arguments.get("device", 0)) == "gpu")


def method_result(owner: KnownValue, method: str, arguments: Arguments, call: cst.Call) -> KnownValue:
    if owner.kind in DYNAMIC_DATA:
        return _data_method(owner.but(kind=Kind.BATCH) if owner.kind is Kind.SAMPLES else owner, method, call)
    if owner.kind is Kind.NODE:
        return owner if method in ("gpu", "cpu") else UNKNOWN
    if owner.kind is Kind.EXPORTED:
        return owner if method in _SAME_TENSOR else UNKNOWN
    if sends_to_gpu(method, arguments) or (owner.kind is Kind.GPU_MODEL and method in ("eval", "train", "half")):
        return KnownValue(Kind.GPU_MODEL)
    return UNKNOWN


def _data_method(owner: KnownValue, method: str, call: cst.Call) -> KnownValue:
    if method == "cpu":
        return owner if owner.device == "cpu" else owner.but(device="cpu", host_copy=call)
    if method in ("gpu", "to_device"):
        return owner.but(device="gpu" if method == "gpu" else None, host_copy=None)
    if method == "torch":
        return KnownValue(Kind.EXPORTED, host_copy=owner.host_copy)
    return {"evaluate": owner, "item": PLAIN}.get(method, UNKNOWN)


def data_attribute(owner: KnownValue, name: str) -> KnownValue:
    if owner.kind in (Kind.BATCH, Kind.DATA, Kind.SAMPLES) and name in ("tensors", "slice"):
        return owner.but(kind=Kind.SAMPLES if name == "tensors" else Kind.SLICER)
    return PLAIN if name in ("batch_size", "shape", "ndim") else UNKNOWN
