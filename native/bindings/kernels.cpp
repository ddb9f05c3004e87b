#include "bindings/tables.h"
#include "image/render.h"
#include "instruction_set.h"
#include "jpeg/device_plan.h"
#include "jpeg/header.h"
#include "jpeg/host_decoder.h"
#include "sampling.h"
#include "tensor/elements.h"

namespace stoker {
namespace {

template <class Job>
void bind_elements(nb::module_& module, const char* name) {
  module.def(name, [](nb::handle jobs) { return compute_elements(table<Job>(jobs)); }, nb::keep_alive<0, 1>());
}

void bind_sampling(nb::module_& module) {
  module.def("permute", [](nb::handle array, i64 size, u64 key, u64 round) {
    Span<i64> indices = table<i64>(array);
    for (i64 index : indices) {
      if (index < 0 || index >= size) throw nb::index_error("an index to permute is out of range");
    }
    permute(indices, size, key, round);
  });
  module.def("draw_windows", [](nb::handle windows, nb::handle positions, u64 key, double min_area, double max_area,
                                double min_aspect, double max_aspect, i32 attempts) {
    Span<Region> regions = table<Region>(windows);
    draw_windows(regions, table<i64>(positions, regions.size), key,
                 {min_area, max_area, min_aspect, max_aspect, attempts});
  });
}

void bind_rendering(nb::module_& module) {
  module.def("find_source_regions", [](nb::handle job_table, nb::handle region_table) {
    Span<RenderJob> jobs = table<RenderJob>(job_table);
    Span<Region> regions = table<Region>(region_table, jobs.size);
    for (i64 i = 0; i < jobs.size; i++) regions[i] = source_region(jobs[i]);
  });
  module.def("place_weight_tables", [](nb::handle jobs) {
    i64 bytes = 0;
    for (RenderJob& job : table<RenderJob>(jobs)) {
      job.weights = bytes;
      bytes += weight_table_bytes(job.y) + weight_table_bytes(job.x);
    }
    return bytes;
  });
  module.def(
      "render", [](nb::handle jobs) { return render_images(table<RenderJob>(jobs), {}, {}); }, nb::keep_alive<0, 1>());
  module.def(
      "decode_and_render",
      [](nb::handle job_table, nb::handle decodes, nb::handle headers) {
        Span<RenderJob> jobs = table<RenderJob>(job_table);
        return render_images(jobs, table<DecodeJob>(decodes, jobs.size), table<JpegHeader>(headers, jobs.size));
      },
      nb::keep_alive<0, 1>(), nb::keep_alive<0, 2>(), nb::keep_alive<0, 3>());
}

void bind_jpeg(nb::module_& module) {
  module.attr("HAS_LIBJPEG") = has_libjpeg();
  module.attr("JPEG_THREADS") = kJpegThreads;
  module.attr("JPEG_BLOCK_THREADS") = kBlockThreads;
  module.def("parse_jpeg_headers", [](nb::handle header_table, nb::handle file_table, nb::handle size_table) {
    Span<JpegHeader> headers = table<JpegHeader>(header_table);
    Span<Address> files = table<Address>(file_table, headers.size);
    Span<i64> sizes = table<i64>(size_table, headers.size);
    for (i64 i = 0; i < headers.size; i++) {
      // Another core has just written these, so fetching a few files ahead hides most of the cost.
      if (i64 ahead = i + 4; ahead < headers.size) {
        for (i64 line = 0; line < 640; line += 64) __builtin_prefetch(at<u8>(files[ahead] + line));
        __builtin_prefetch(at<u8>(files[ahead] + sizes[ahead] - 1));
      }
      headers[i] = parse_jpeg_header(at<const u8>(files[i]), sizes[i]);
    }
  });
  module.def("plan_device_jpegs", [](nb::handle job_table, nb::handle first_tiles, nb::handle wanted,
                                     nb::handle headers, nb::handle files, Address scratch) {
    Span<DeviceJpeg> jobs = table<DeviceJpeg>(job_table);
    JpegScratch sizes = plan_device_jpegs(jobs, table<i32>(first_tiles, kJpegTilings * (jobs.size + 1)),
                                          table<DecodeJob>(wanted, jobs.size), table<JpegHeader>(headers, jobs.size),
                                          table<Address>(files, jobs.size), scratch);
    return nb::make_tuple(sizes.zeroed_bytes, sizes.bytes);
  });
  module.def(
      "decode_jpegs",
      [](nb::handle job_table, nb::handle headers) {
        Span<DecodeJob> jobs = table<DecodeJob>(job_table);
        return decode_jpegs(jobs, table<JpegHeader>(headers, jobs.size));
      },
      nb::keep_alive<0, 1>(), nb::keep_alive<0, 2>());
  module.def(
      "redo_doubted_jpegs",
      [](nb::handle job_table, nb::handle headers, nb::handle verdicts, const CudaStream& stream) {
        Span<DecodeJob> jobs = table<DecodeJob>(job_table);
        return redo_doubted_jpegs(jobs, table<JpegHeader>(headers, jobs.size), table<JpegVerdict>(verdicts, jobs.size),
                                  stream);
      },
      nb::keep_alive<0, 1>(), nb::keep_alive<0, 2>(), nb::keep_alive<0, 3>(), nb::keep_alive<0, 4>());
}

}  // namespace

void bind_kernels(nb::module_& module) {
  module.attr("BEST_INSTRUCTION_SET") = i32(best_instruction_set());
  module.def("use_instruction_set",
             [](i32 set) { instruction_set = InstructionSet(clamp<i32>(set, 0, best_instruction_set())); });
  bind_elements<GatherJob>(module, "gather");
  bind_elements<ResampleJob>(module, "resample");
  bind_elements<ColorJob>(module, "color");
  bind_elements<DrawJob>(module, "draw");
  bind_sampling(module);
  bind_rendering(module);
  bind_jpeg(module);
}

}  // namespace stoker
