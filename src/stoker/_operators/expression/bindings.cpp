#include "_operators/expression/loops.h"
#include "bindings/tables.h"
#include "engine/elements.h"

#define APPEND_NAME(name) opcodes.append(#name);

namespace stoker {

void bind_expressions(nb::module_& module) {
  {
    using T = ExpressionJob;
    Layout<T>()
        .FIELD(count)
        .FIELD(output)
        .FIELD(program)
        .FIELD(operands)
        .FIELD(length)
        .FIELD(output_type)
        .publish(module, "EXPRESSION_JOB");
  }
  {
    using T = PlaceJob;
    Layout<T>().FIELD(count).FIELD(source).FIELD(output).FIELD(row).FIELD(pitch).FIELD(unit).publish(module,
                                                                                                     "PLACE_JOB");
  }
  nb::list opcodes;
  STOKER_OPCODES(APPEND_NAME)
  module.attr("OPCODES") = opcodes;
  module.attr("STACK_DEPTH") = kStackDepth;
  module.attr("OPERAND_BYTES") = sizeof(Operand);

  // Fills one column of a table that has a row of operands for each sample.
  module.def("describe_operands", [](nb::handle operand_table, i64 column, nb::handle address_table,
                                     nb::handle shape_table, nb::handle output_shape_table) {
    Span<Operand> operands = table<Operand>(operand_table);
    Span<Address> addresses = table<Address>(address_table);
    Span<i64> shapes = table<i64>(shape_table), output_shapes = table<i64>(output_shape_table);
    for (i64 i = 0, count = addresses.size; i < count; i++) {
      i64 ndim = shapes.size / count, output_ndim = output_shapes.size / count;
      Operand& operand = operands[i * (operands.size / count) + column];
      operand.address = addresses[i];
      if (!describe_operand(operand, shapes.data + i * ndim, ndim, output_shapes.data + i * output_ndim, output_ndim)) {
        throw nb::value_error("an operand switches between repeated and full axes too often. Reshape it first.");
      }
    }
  });
  module.def(
      "expression", [](nb::handle jobs) { return compute_elements(table<ExpressionJob>(jobs)); },
      nb::keep_alive<0, 1>());
  module.def("place", [](nb::handle jobs) { return compute_elements(table<PlaceJob>(jobs)); }, nb::keep_alive<0, 1>());
}

}  // namespace stoker
