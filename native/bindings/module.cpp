#include "bindings/kernel.h"

NB_MODULE(_native, module) {
  // Frameworks may hold exported batches, and through them our objects, until after the interpreter has gone.
  nb::set_leak_warnings(false);
  for (stoker::Binder bind : stoker::binders()) bind(module);
}
