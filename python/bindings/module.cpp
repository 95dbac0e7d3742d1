#include <exception>

#include "client/library/errors.h"
#include "core/base/error.h"
#include "core/io/decode.h"
#include "core/metrics/compute_backend.h"
#include "python/bindings/bindings.h"
#include "python/bindings/blocking_call.h"

namespace pcqa::python {
namespace {

// `cause` is a value of the protocol's Error.Cause.
void set_python_error(const char* cause, const std::exception& error) {
  const std::string_view message = error.what();
  const nb::object text =
      nb::steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "backslashreplace"));
  const nb::object exception = nb::module_::import_("pcqa._errors").attr("make_error")(cause, text);
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
}

void translate_exception(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const LimitError& error) {
    set_python_error("CAUSE_OVER_LIMIT", error);
  } catch (const InputError& error) {
    set_python_error("CAUSE_BAD_INPUT", error);
  } catch (const client::InputError& error) {
    set_python_error("CAUSE_BAD_INPUT", error);
  } catch (const client::ServerError& error) {
    set_python_error("CAUSE_INTERNAL", error);
  } catch (const DeviceError& error) {
    set_python_error("CAUSE_DEVICE", error);
  }
}

}  // namespace
}  // namespace pcqa::python

NB_MODULE(_native, module) {
  using namespace pcqa::python;
  // Objects that daemon threads hold at exit are not leaks.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_exception);
  module.attr("__version__") = PCQA_VERSION;
  module.attr("MAX_FILE_BYTES") = pcqa::InputLimits().max_bytes;
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(BlockingCall::stop_all));
  bind_cloud_input(module);
  bind_scoring(module);
  bind_client(module);
  bind_analysis(module);
}
