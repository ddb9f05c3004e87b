#include "bindings/kernel.h"

NB_MODULE(_native, module) {
  // Frameworks may hold exported batches, and through them our objects, until after the interpreter has gone.
  nb::set_leak_warnings(false);
  stoker::bind_layouts(module);
  stoker::bind_engine(module);
  stoker::bind_kernels(module);
  stoker::bind_expressions(module);
  stoker::bind_images(module);
  stoker::bind_shapes(module);
  stoker::bind_dlpack(module);
  for (stoker::Binder bind : stoker::binders()) bind(module);
}
