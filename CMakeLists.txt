cmake_minimum_required(VERSION 3.18...3.31)
project(stoker LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
option(STOKER_USE_LIBJPEG "Decode JPEG with libjpeg-turbo if its headers are installed" ON)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(Threads REQUIRED)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir OUTPUT_STRIP_TRAILING_WHITESPACE
                OUTPUT_VARIABLE nanobind_ROOT)
find_package(nanobind CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS native/*.cpp src/stoker/_operators/*.cpp)
nanobind_add_module(_native NOMINSIZE ${sources})
target_include_directories(_native PRIVATE native src/stoker)
target_link_libraries(_native PRIVATE Threads::Threads)
# Nearly every file would otherwise spend seconds on these.
target_precompile_headers(_native PRIVATE <nanobind/nanobind.h> <algorithm> <condition_variable> <functional> <memory>
                          <mutex> <string> <thread> <vector> native/instruction_set.h)
# Without contraction, float expressions give the same bits on every processor and on the GPU.
target_compile_options(_native PRIVATE -ffp-contract=off -fno-math-errno -fno-trapping-math -fno-strict-aliasing -Wall)

if(STOKER_USE_LIBJPEG)
  find_package(JPEG)
endif()
if(JPEG_FOUND)
  include(CheckCXXSymbolExists)
  set(CMAKE_REQUIRED_INCLUDES ${JPEG_INCLUDE_DIRS})
  set(CMAKE_REQUIRED_LIBRARIES ${JPEG_LIBRARIES})
  check_cxx_symbol_exists(jpeg_crop_scanline "stdio.h;jpeglib.h" JPEG_IS_TURBO)
endif()
if(JPEG_FOUND AND JPEG_IS_TURBO)
  target_compile_definitions(_native PRIVATE STOKER_HAS_LIBJPEG)
  target_link_libraries(_native PRIVATE JPEG::JPEG)
else()
  message(WARNING "libjpeg-turbo's headers were not found, so JPEG files will be decoded more slowly. "
                  "Install libjpeg-dev (Debian, Ubuntu), libjpeg-turbo-devel (Fedora) or jpeg-turbo (Homebrew).")
endif()

install(TARGETS _native LIBRARY DESTINATION stoker)
# An editable or in-place build reads the skill from the checkout, where a copy could not go stale.
if(SKBUILD_STATE STREQUAL "wheel")
  install(DIRECTORY skills/ DESTINATION stoker/_skills PATTERN __pycache__ EXCLUDE)
endif()
