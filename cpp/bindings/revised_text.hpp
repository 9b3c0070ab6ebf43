// A long text that keeps changing at its end, as a Python str.
#pragma once

#include <array>

#include "bindings/common.hpp"

namespace hashgram::bindings {

// Bytes that are no character become U+FFFD.
inline py::str decoded(std::string_view text) {
  PyObject* object =
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace");
  if (object == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::str>(object);
}

// Making a new str for each revision would take quadratic time. But CPython changes a str in place
// if nothing else refers to it, and copies it otherwise. A caller usually still holds the revision
// before, so two are kept, and take turns.
class RevisedText {
 public:
  // `unchanged` counts the bytes at the start that are as in the call before.
  py::str revise(std::string_view text, std::size_t unchanged) {
    for (Copy& copy : copies_) copy.unchanged = std::min(copy.unchanged, unchanged);
    turn_ ^= 1;
    Copy copy = std::exchange(copies_[turn_], {});

    // The last unchanged byte may belong to a character that has changed.
    std::size_t cut = std::max<std::size_t>(copy.unchanged, 1) - 1;
    while (cut > 0 && (text[cut] & 0xC0) == 0x80) --cut;
    auto kept = static_cast<Py_ssize_t>(py::len(copy.str) -
                                        py::len(decoded(std::string_view(copy.bytes).substr(cut))));
    // A str must be of the narrowest kind that holds its characters.
    const Py_UCS4 limit = PyUnicode_MAX_CHAR_VALUE(copy.str.ptr());
    const Py_UCS4 least = limit > 0xFFFF ? 0x10000 : limit > 0xFF ? 0x100 : limit > 0x7F ? 0x80 : 0;
    while (copy.widest < kept && PyUnicode_READ_CHAR(copy.str.ptr(), copy.widest) < least)
      ++copy.widest;
    if (copy.widest >= kept) {
      cut = 0;
      kept = copy.widest = 0;
    }

    const py::str tail = decoded(text.substr(cut));
    PyObject* object = copy.str.release().ptr();
    const bool is_cut = PyUnicode_Resize(&object, kept) == 0;
    if (is_cut) PyUnicode_Append(&object, tail.ptr());
    copy.str = py::reinterpret_steal<py::str>(object);
    if (!is_cut || object == nullptr) throw py::error_already_set();
    copy.bytes.replace(cut, std::string::npos, text.substr(cut));
    copy.unchanged = text.size();
    copies_[turn_] = std::move(copy);
    return copies_[turn_].str;
  }

 private:
  struct Copy {
    py::str str;
    std::string bytes;
    std::size_t unchanged = 0;
    Py_ssize_t widest = 0;  // no character before this one needs the str's kind
  };

  std::array<Copy, 2> copies_;
  unsigned turn_ = 0;
};

}  // namespace hashgram::bindings
