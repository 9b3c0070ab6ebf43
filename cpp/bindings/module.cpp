#include "bindings/common.hpp"
#include "bindings/decoding.hpp"
#include "platform/cpu.hpp"
#include "platform/error.hpp"
#include "platform/file.hpp"
#include "platform/parallel.hpp"
#include "vocab/ids.hpp"

namespace hashgram::bindings {
namespace {

PyObject* format_error = nullptr;

void check_signals() {
  const HeldGil held;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

// A message may quote a file's bytes, which need not be UTF-8.
void translate_error(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const FormatError& error) {
    PyErr_SetObject(format_error, to_str(error.what()).ptr());
  } catch (const FileError& error) {
    errno = error.code().default_error_condition().value();
    PyErr_SetFromErrnoWithFilename(PyExc_OSError, error.path.c_str());
  }
}

}  // namespace

Normalizer as_normalizer(py::handle function) {
  if (function.is_none()) return {};
  return [function](std::string_view text) {
    const HeldGil held;
    return call_python(function, py::bytes(text)).cast<std::string>();
  };
}

PYBIND11_MODULE(_core, module) {
  format_error = PyErr_NewExceptionWithDoc("hashgram.FormatError",
                                           "A file's content is not what its format requires.",
                                           PyExc_ValueError, nullptr);
  module.attr("FormatError") = py::handle(format_error);
  py::register_local_exception_translator(translate_error);
  set_interrupt_check(check_signals);
  watch_for_exit();

  module.attr("MAX_ORDER") = kMaxOrder;
  module.def("instruction_sets", instruction_sets);
  module.def("use_instruction_set", use_instruction_set);
  module.def(
      "start_writeback", [](int descriptor) { system::start_writeback(descriptor, 0, 0); },
      WithoutGil());
  module.def("release_mapped_pages", [](const py::buffer& mapped) {
    system::release_mapped_pages(HeldBytes(mapped).bytes());
  });

  py::class_<Pages>(module, "Pages", py::buffer_protocol())
      .def(py::init([](const py::buffer& content) {
        const HeldBytes held(content);
        Pages pages(held.bytes().size());
        std::ranges::copy(held.bytes(), pages.bytes().begin());
        return pages;
      }))
      .def_property_readonly("is_file", &Pages::is_file)
      .def_buffer([](const Pages& pages) {
        return py::buffer_info(reinterpret_cast<const std::uint8_t*>(pages.bytes().data()),
                               static_cast<py::ssize_t>(pages.bytes().size()));
      });

  bind_batch(module);
  bind_query(module);
  bind_shortcuts(module);
  bind_table(module);
  bind_kenlm(module);
  bind_corpus(module);
  bind_train(module);
  bind_ngrams(module);
  bind_formats(module);
  bind_records(module);
  bind_ctc(module);
  bind_token_rows(module);
  bind_cache(module);
  bind_index(module);
}

}  // namespace hashgram::bindings
