// DLPack capsules for any address, type and device. A capsule's deleter may run on any thread, long after the export.
#include <nanobind/stl/vector.h>

#include <memory>
#include <type_traits>
#include <vector>

#include "bindings/kernel.h"

namespace stoker {
namespace {

// The structs of the DLPack 1.0 ABI.
struct Tensor {
  Address data;
  i32 device_type, device_id, ndim;
  u8 type_code, bits;
  u16 lanes;
  i64 *shape, *strides;
  u64 byte_offset;
};
struct Legacy {
  Tensor tensor;
  void* context;
  void (*deleter)(Legacy*);
  static constexpr const char *kName = "dltensor", *kUsedName = "used_dltensor";
};
struct Versioned {
  u32 major = 1, minor = 0;
  void* context;
  void (*deleter)(Versioned*);
  u64 flags;
  Tensor tensor;
  static constexpr const char *kName = "dltensor_versioned", *kUsedName = "used_dltensor_versioned";
};

template <class Managed>
struct Export {
  Managed managed{};
  std::vector<i64> shape, strides;
  PyObject* owner = nullptr;
};

template <class Managed>
nb::object make_capsule(Tensor tensor, const std::vector<i64>& shape, nb::handle owner, u64 flags) {
  auto* exported = new Export<Managed>{{}, shape, std::vector<i64>(shape.size(), 1), owner.inc_ref().ptr()};
  for (i64 axis = i64(shape.size()) - 1; axis > 0; axis--)
    exported->strides[axis - 1] = exported->strides[axis] * greater<i64>(shape[axis], 1);
  tensor.shape = exported->shape.data(), tensor.strides = exported->strides.data();
  exported->managed.tensor = tensor;
  exported->managed.context = exported;
  if constexpr (std::is_same_v<Managed, Versioned>) exported->managed.flags = flags;
  exported->managed.deleter = [](Managed* managed) {
    std::unique_ptr<Export<Managed>> finished(static_cast<Export<Managed>*>(managed->context));
    if (!Py_IsInitialized()) return;
    PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF(finished->owner);
    PyGILState_Release(state);
  };
  return nb::steal(PyCapsule_New(&exported->managed, Managed::kName, [](PyObject* capsule) {
    if (!PyCapsule_IsValid(capsule, Managed::kName)) return;  // a consumer renamed it, and will call the deleter
    auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::kName));
    managed->deleter(managed);
  }));
}

template <class Managed>
nb::tuple consume_capsule(nb::handle capsule) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Managed::kName));
  PyCapsule_SetName(capsule.ptr(), Managed::kUsedName);
  nb::capsule owner(managed, [](void* pointer) noexcept {
    auto* finished = static_cast<Managed*>(pointer);
    if (finished->deleter) finished->deleter(finished);
  });
  u64 flags = 0;
  if constexpr (std::is_same_v<Managed, Versioned>) {
    if (managed->major != 1) throw nb::type_error("only version 1 of DLPack is supported");
    flags = managed->flags;
  }
  const Tensor& tensor = managed->tensor;
  if (tensor.lanes != 1) throw nb::type_error("DLPack tensors of vector types are not supported");
  auto numbers = [&](const i64* values) {
    return values ? nb::cast(std::vector<i64>(values, values + tensor.ndim)) : nb::list();
  };
  return nb::make_tuple(tensor.data + tensor.byte_offset, numbers(tensor.shape), numbers(tensor.strides),
                        tensor.type_code, tensor.bits, tensor.device_type, tensor.device_id, owner, flags);
}

}  // namespace

STOKER_BINDINGS(module) {
  // Only a versioned capsule has room for `flags`.
  module.def("to_dlpack", [](Address data, const std::vector<i64>& shape, u8 type_code, u8 bits, i32 device_type,
                             i32 device_id, nb::handle owner, bool versioned, u64 flags) {
    Tensor tensor{data, device_type, device_id, i32(shape.size()), type_code, bits, 1, nullptr, nullptr, 0};
    return (versioned ? make_capsule<Versioned> : make_capsule<Legacy>)(tensor, shape, owner, flags);
  });
  // Gives (address, shape, strides or [], type code, bits, device type, device id, owner, flags).
  module.def("from_dlpack", [](nb::handle capsule) {
    if (PyCapsule_IsValid(capsule.ptr(), Versioned::kName)) return consume_capsule<Versioned>(capsule);
    if (PyCapsule_IsValid(capsule.ptr(), Legacy::kName)) return consume_capsule<Legacy>(capsule);
    throw nb::type_error("expected a DLPack capsule that has not been used yet");
  });
}

}  // namespace stoker
