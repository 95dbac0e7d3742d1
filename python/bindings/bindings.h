#pragma once

#include <nanobind/nanobind.h>

namespace pcqa::python {

namespace nb = nanobind;

// Each adds its part to the module pcqa._native, which python/pcqa/_native.pyi describes.
void bind_analysis(nb::module_& module);
void bind_client(nb::module_& module);
void bind_cloud_input(nb::module_& module);
void bind_scoring(nb::module_& module);

}  // namespace pcqa::python
