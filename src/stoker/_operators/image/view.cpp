// The per-sample loops behind view.py and encoded.py.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "_operators/image/jpeg/device_decoder.h"
#include "bindings/kernel.h"

namespace stoker {
namespace {

// Calls `body(sample, side, axis)` for each job's rows (side 0) and columns (side 1).
template <class Body>
void for_each_axis(ImageJobs& images, Body body) {
  for (size_t i = 0; i < images.jobs.size(); i++) body(i, 0, images.jobs[i].y), body(i, 1, images.jobs[i].x);
}

void start(ImageJobs* images, Array shape_table) {
  Grid<i64> shapes(shape_table, -1, 3);
  new (images) ImageJobs{std::vector<RenderJob>(shapes.rows)};
  for (i64 i = 0; i < shapes.rows; i++) {
    RenderJob& job = images->jobs[i];
    job.y = {0, 1, 1, kNearest, i32(shapes(i, 0)), i32(shapes(i, 0)), 0, 1};
    job.x = {0, 1, 1, kNearest, i32(shapes(i, 1)), i32(shapes(i, 1)), 0, 1};
    job.channels = job.output_channels = i32(shapes(i, 2));
    job.pitch = shapes(i, 1) * shapes(i, 2);
    for (float& scale : job.scale) scale = 1;
  }
}

void crop(ImageJobs& images, Array anchor_table, Array size_table) {
  Grid<i64> anchors(anchor_table, images.jobs.size(), 2), sizes(size_table, images.jobs.size(), 2);
  for_each_axis(images, [&](i64 i, i32 side, Axis& axis) {
    i64 anchor = anchors(i, side), size = sizes(i, side);
    if (anchor < 0 || size < 0 || anchor + size > axis.count) throw nb::value_error("a window is out of bounds.");
    axis.first += axis.step * i32(anchor), axis.count = i32(size);
  });
}

// Without a branch, since flips are drawn at random.
void reverse_if(bool is_flipped, Axis& axis) {
  axis.first += is_flipped * axis.step * (axis.count - 1), axis.step *= 1 - 2 * is_flipped;
}

void flip(ImageJobs& images, Array flag_table) {
  Grid<bool> flipped(flag_table, images.jobs.size(), 2);
  for_each_axis(images, [&](i64 i, i32 side, Axis& axis) { reverse_if(flipped(i, side), axis); });
}

// What was a crop becomes the window that the filter sees.
void replace_axis(RenderJob& job, i32 side, Axis wanted) {
  Axis& axis = side ? job.x : job.y;
  (side ? job.left : job.top) -= axis.first;
  wanted.size = axis.count, wanted.first = 0, wanted.step = 1;
  axis = wanted;
}

void resample(ImageJobs& images, Array axis_table) {
  Span<Axis> wanted = table<Axis>(axis_table, 2 * images.jobs.size());
  for_each_axis(images, [&](i64 i, i32 side, Axis&) { replace_axis(images.jobs[i], side, wanted[2 * i + side]); });
}

void mirror(ImageJobs& images, Array flag_table) {
  Grid<i64> mirrored(flag_table, images.jobs.size(), 1);
  for (size_t i = 0; i < images.jobs.size(); i++) reverse_if(mirrored(i), images.jobs[i].x);
}

// The common case of `resample`: a window of each image (top, left, height and width, where an extent of zero stands
// for all), to one size. Refuses if an axis could shrink by more than `most`.
bool stretch(ImageJobs& images, Array window_table, i32 height, i32 width, i32 filter, bool antialias, i64 most) {
  Grid<i64> windows(window_table, images.jobs.size(), 4);
  for (const RenderJob& job : images.jobs)
    if (job.y.count > most * height || job.x.count > most * width) return false;
  for_each_axis(images, [&](i64 i, i32 side, Axis& axis) {
    const i32 count = axis.count ? (side ? width : height) : 0;
    const double origin = windows(i, side), extent = windows(i, 2 + side);
    const double scale = (extent ? extent : axis.count) / greater(count, 1);
    replace_axis(images.jobs[i], side, {origin, scale, antialias ? float(greater(scale, 1.0)) : 1, filter, 0, count});
  });
  return true;
}

void normalize_to(ImageJobs& images, Array mean_table, Array scale_table, float shift, Array channel_table,
                  float fill) {
  Grid<float> means(mean_table, images.jobs.size()), scales(scale_table, images.jobs.size());
  Grid<i64> channels(channel_table, images.jobs.size(), 1);
  for (size_t i = 0; i < images.jobs.size(); i++) {
    RenderJob& job = images.jobs[i];
    job.shift = shift, job.output_channels = i32(channels(i));
    for (i64 c = 0; c < 4; c++) {
      job.mean[c] = means(i, lesser(c, means.columns - 1)), job.scale[c] = scales(i, lesser(c, scales.columns - 1));
      job.fill[c] = fill;
    }
  }
}

void find_shapes(const ImageJobs& images, bool planar, Array shape_table) {
  i64* shape = table<i64>(shape_table, 3 * images.jobs.size()).data;
  for (const RenderJob& job : images.jobs) {
    shape[planar ? 0 : 2] = job.output_channels, shape[planar] = job.y.count, shape[planar + 1] = job.x.count;
    shape += 3;
  }
}

void set_sources(ImageJobs& images, Array address_table) {
  Grid<i64> addresses(address_table, images.jobs.size());
  for (size_t i = 0; i < images.jobs.size(); i++) images.jobs[i].source = addresses(i);
}

void set_outputs(ImageJobs& images, Array address_table, i32 type, bool planar) {
  Grid<i64> addresses(address_table, images.jobs.size());
  for (size_t i = 0; i < images.jobs.size(); i++) {
    RenderJob& job = images.jobs[i];
    job.output = addresses(i), job.output_type = type, job.planar = planar;
  }
}

i64 pixels_touched(const ImageJobs& images) {
  i64 pixels = 0;
  for (const RenderJob& job : images.jobs) pixels += i64(job.y.size) * job.x.size + i64(job.y.count) * job.x.count;
  return pixels;
}

Step render_all(const ImageJobs& images) {
  return {[&](const StepContext& context) {
    context.parallel_for(images.jobs.size(), 1, [&](i64 i) { render(images.jobs[i]); });
  }};
}

void open_files(ImageFiles* batch, Array address_table, Array size_table, i32 format, bool adjusts_orientation,
                bool allows_truncated, i64 max_pixels, i64 max_scans) {
  Grid<i64> addresses(address_table), sizes(size_table, addresses.rows, 1);
  new (batch) ImageFiles{std::vector<ImageFile>(addresses.rows),
                         {format, adjusts_orientation, allows_truncated, max_pixels, max_scans}};
  for (i64 i = 0; i < addresses.rows; i++)
    batch->files[i].decode.file = addresses(i), batch->files[i].decode.file_size = sizes(i);
}

Step read_headers(ImageFiles& batch) {
  return {[&](const StepContext&) { batch.read_headers(); }};
}

// Gives the places of the files that are left to Python, whose shapes are not yet known.
std::vector<i64> find_file_shapes(const ImageFiles& batch, Array shape_table) {
  i64* shape = table<i64>(shape_table, 3 * batch.files.size()).data;
  std::vector<i64> others;
  for (const ImageFile& file : batch.files) {
    *shape++ = file.height, *shape++ = file.width, *shape++ = file.channels;
    if (file.header.route == kNotJpeg) others.push_back(&file - batch.files.data());
  }
  return others;
}

void supply(ImageFiles& batch, size_t index, Span<u8> pixels, i32 height, i32 width, i32 channels) {
  ImageFile& file = batch.files.at(index);
  file.supplied = Address(pixels.data), file.height = height, file.width = width, file.channels = channels;
}

// Upright YCbCr files in the common samplings and sizes, which nvJPEG's hardware back end takes.
std::vector<i64> suit_engines(const ImageFiles& batch) {
  std::vector<i64> places;
  for (const ImageFile& file : batch.files) {
    const JpegHeader& header = file.header;
    const JpegComponent* parts = header.component;
    const bool common = header.route == kDeviceJpeg && header.components == 3 && header.is_ycbcr &&
                        parts[0].across <= 2 && parts[0].down <= parts[0].across &&
                        parts[1].across * parts[1].down * parts[2].across * parts[2].down == 1;
    const bool fits = lesser(header.height, header.width) >= 64 && greater(header.height, header.width) <= 16384;
    if (common && fits && file.decode.orientation == 1 && file.channels == 3)
      places.push_back(&file - batch.files.data());
  }
  return places;
}

void supply_on_gpu(ImageFiles& batch, Array place_table, Array address_table, Array pitch_table) {
  Grid<i64> places(place_table), addresses(address_table, places.rows), pitches(pitch_table, places.rows);
  for (i64 i = 0; i < places.rows; i++) {
    ImageFile& file = batch.files.at(places(i));
    file.supplied_on_gpu = addresses(i), file.decode.pitch = pitches(i);
  }
}

// `remedy` is added to the cause for each file that could be read in part.
nb::dict failures(const ImageFiles& batch, const char* remedy) {
  nb::dict causes;
  for (size_t i = 0; i < batch.files.size(); i++) {
    const DecodeJob& job = batch.files[i].decode;
    if (job.failed) causes[nb::int_(i)] = nb::str(job.cause) + nb::str(job.is_readable_in_part ? remedy : "");
  }
  return causes;
}

Step decoder_step(DeviceDecoder& decoder, const CudaStream& stream, std::vector<Address> kernels, Span<Address> span,
                  Address pinned, Address device) {
  return {[=, &decoder, &stream, files = std::vector<Address>(span.begin(), span.end())](const StepContext& context) {
    decoder.run(context, stream, kernels, files, pinned, device);
  }};
}

std::pair<i64, i64> as_pair(GpuMemory memory) { return {memory.pinned_bytes, memory.device_bytes}; }

}  // namespace

STOKER_BINDINGS(module) {
  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  using KeepsSelf = nb::keep_alive<0, 1>;
  using KeepsArgument = nb::keep_alive<0, 2>;
  module.attr("HAS_LIBJPEG") = has_libjpeg();
  nb::class_<ImageJobs>(module, "ImageJobs")
      .def("__init__", start)
      .def("crop", crop)
      .def("flip", flip)
      .def("mirror", mirror)
      .def("resample", resample)
      .def("stretch", stretch)
      .def("normalize", normalize_to)
      .def("find_shapes", find_shapes)
      .def("set_sources", set_sources)
      .def("set_outputs", set_outputs)
      .def("pixels_touched", pixels_touched)
      .def("render", render_all, KeepsSelf())
      .def("gpu_memory",
           [](const ImageJobs& images, i64 begin, i64 end) { return as_pair(gpu_render_memory(images, begin, end)); })
      .def("render_on_gpu", render_on_gpu, KeepsSelf(), KeepsArgument());
  nb::class_<ImageFiles>(module, "ImageFiles")
      .def("__init__", open_files)
      .def("read_headers", read_headers, KeepsSelf())
      .def("copy_headers", &ImageFiles::copy_headers)
      .def("find_shapes", find_file_shapes)
      .def("supply", supply, nb::keep_alive<1, 3>())
      .def("suit_engines", suit_engines)
      .def("supply_on_gpu", supply_on_gpu)
      .def("failures", failures)
      .def("decode_and_render", decode_and_render, KeepsSelf(), KeepsArgument());
  nb::class_<DeviceDecoder>(module, "DeviceDecoder")
      .def(nb::init<ImageFiles&>(), nb::keep_alive<1, 2>(), Unlocked())
      .def(nb::init<ImageFiles&, ImageJobs&, const DeviceDecoder*, i64, i64>(), nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg(), nb::arg(), nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>(), nb::keep_alive<1, 4>(), Unlocked())
      .def_prop_ro("end", &DeviceDecoder::end)
      .def_prop_ro("for_kernels", &DeviceDecoder::for_kernels)
      .def_prop_ro("for_cpu", &DeviceDecoder::for_cpu)
      .def_prop_ro("redone", &DeviceDecoder::redone)
      .def("gpu_memory", [](const DeviceDecoder& decoder) { return as_pair(decoder.memory()); })
      .def("step", decoder_step, KeepsSelf(), KeepsArgument());
}

}  // namespace stoker
