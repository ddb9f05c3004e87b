// Lets a target include a source file of the extension, and reach its parsers, without linking to Python.
#pragma once
#include "bindings/kernel.h"

#undef STOKER_TABLE
#define STOKER_TABLE(...) static_assert(true)
#undef STOKER_BINDINGS
#define STOKER_BINDINGS(module) [[maybe_unused]] static void STOKER_UNUSED(__COUNTER__)(nb::module_ & module)
#define STOKER_UNUSED(number) STOKER_JOIN(unused_, number)
#define STOKER_JOIN(first, second) first##second
