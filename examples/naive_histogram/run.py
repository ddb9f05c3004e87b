"""Runs a plugin's naive_histogram on a folder of images: python run.py PLUGIN FOLDER."""

import sys

from stoker import fn, pipeline_def, plugin_manager, types


@pipeline_def(batch_size=2, num_threads=2, device_id=0)
def histograms(folder):
    files, _ = fn.readers.file(file_root=folder)
    images = fn.decoders.image(files, device="mixed")
    gray = fn.color_space_conversion(images, image_type=types.RGB, output_type=types.GRAY)
    return fn.naive_histogram(gray, n_bins=24)


if __name__ == "__main__":
    plugin, folder = sys.argv[1:]
    plugin_manager.load_library(plugin)
    print(histograms(folder).run()[0].as_cpu().as_array())
