#include "bindings/batch.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>

#include "platform/parallel.hpp"
#include "text/lines.hpp"
#include "text/tokenize.hpp"

namespace hashgram::bindings {

void Batch::add(std::string_view sentence, Kind kind) {
  if (kind != Kind::kText || !kinds.empty()) {
    kinds.resize(sentences.size(), Kind::kText);
    kinds.push_back(kind);
  }
  sentences.push_back(sentence);
}

void Batch::write_word(std::string_view word) {
  if (word.empty() || std::ranges::any_of(word, is_whitespace)) {
    throw py::value_error("sentence " + std::to_string(sentences.size() + 1) +
                          " is already split, but its word '" + std::string(word) +
                          "' is empty or holds whitespace; write a space inside a word as '▁'");
  }
  text_->append(word).push_back(' ');
}

void Batch::write_id(std::int64_t id) {
  std::array<char, 24> digits;
  text_->append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), id).ptr)
      .push_back(' ');
}

void Batch::add_written(Kind kind) {
  written_.emplace_back(sentences.size(), text_->size());
  add({}, kind);
}

void Batch::seal() {
  std::size_t begin = 0;
  for (const auto& [sentence, end] : std::exchange(written_, {})) {
    sentences[sentence] = std::string_view(*text_).substr(begin, end - begin);
    begin = end;
  }
}

namespace {

using Kind = Batch::Kind;

[[noreturn]] void refuse(const Batch& batch, const char* what, PyObject* item) {
  throw py::type_error("sentence " + std::to_string(batch.sentences.size() + 1) + what +
                       Py_TYPE(item)->tp_name +
                       "; a sentence is a str, or a list of words or of integer ids");
}

std::string_view sentence_text(const Batch& batch, PyObject* text) {
  try {
    return utf8(text);
  } catch (const py::error_already_set& error) {
    if (!error.matches(PyExc_UnicodeError)) throw;
    throw py::value_error("sentence " + std::to_string(batch.sentences.size() + 1) +
                          " has half of a surrogate pair, which is not text");
  }
}

void write_split(Batch& batch, PyObject* item) {
  if (PyBytes_Check(item) || PyByteArray_Check(item) || PySequence_Check(item) == 0)
    refuse(batch, " is of type ", item);
  for (const py::handle word : py::tuple(py::reinterpret_borrow<py::object>(item))) {
    if (PyUnicode_Check(word.ptr())) {
      batch.write_word(utf8(word.ptr()));
    } else if (PyIndex_Check(word.ptr()) != 0) {
      const Py_ssize_t id = PyNumber_AsSsize_t(word.ptr(), PyExc_ValueError);
      if (PyErr_Occurred() != nullptr) throw py::error_already_set();
      batch.write_id(id);
    } else {
      refuse(batch, " has a word of type ", word.ptr());
    }
  }
  batch.add_written(Kind::kSplit);
}

// Recognises None, NaN and the missing value of pandas.
bool is_null(PyObject* item) {
  return item == Py_None || (PyFloat_Check(item) && std::isnan(PyFloat_AS_DOUBLE(item))) ||
         std::string_view(Py_TYPE(item)->tp_name).ends_with("NAType");
}

Batch from_items(const py::tuple& items) {
  Batch batch;
  batch.owners.push_back(items);
  const auto size = static_cast<Py_ssize_t>(items.size());
  batch.sentences.reserve(size);
  for (Py_ssize_t i = 0; i < size; ++i) {
    prefetch(PyTuple_GET_ITEM(items.ptr(), std::min(i + 16, size - 1)));
    PyObject* item = PyTuple_GET_ITEM(items.ptr(), i);
    if (PyUnicode_Check(item)) {
      batch.add(sentence_text(batch, item), Kind::kText);
    } else if (is_null(item)) {
      batch.add({}, Kind::kNull);
    } else {
      write_split(batch, item);
    }
    if (i % 4096 == 4095) poll_interrupt();
  }
  batch.seal();
  return batch;
}

Batch from_lines(const py::bytes& text) {
  Batch batch;
  batch.owners.push_back(text);
  split_lines(std::string_view(text), batch.sentences);
  return batch;
}

// Tokenizes each sentence that is not split already.
Batch tokenized(const Splitter& split, const py::object& self) {
  const auto& source = self.cast<const Batch&>();
  Batch batch;
  batch.owners.push_back(self);
  const ReleasedGil released;
  for (std::size_t i = 0; i < source.sentences.size(); ++i) {
    const std::string_view sentence = source.sentences[i];
    if (source.kind(i) != Kind::kText) {
      batch.add(sentence, source.kind(i));
      continue;
    }
    split(sentence, batch.text());
    batch.add_written(Kind::kSplit);
    if (i % 1024 == 1023) poll_interrupt();
  }
  batch.seal();
  return batch;
}

// Replaces the sentences that are not yet split with `rows`, in order. A row is a text, or a list
// of indices into a subword tokenizer's `pieces`.
Batch replaced(const py::object& self, const py::list& rows, const py::tuple& pieces) {
  const auto& source = self.cast<const Batch&>();
  Batch batch;
  batch.owners = {self, rows};
  std::size_t next = 0;
  for (std::size_t i = 0; i < source.sentences.size(); ++i) {
    if (source.kind(i) != Kind::kText) {
      batch.add(source.sentences[i], source.kind(i));
    } else if (const py::object row = rows[next++]; PyUnicode_Check(row.ptr())) {
      batch.add(utf8(row.ptr()), Kind::kText);
    } else {
      for (const py::handle index : row.cast<py::list>()) {
        const std::size_t piece = PyLong_AsSize_t(index.ptr());
        if (piece >= pieces.size())
          throw py::value_error("the tokenizer gave an id that it has no piece for");
        batch.text().append(utf8(PyTuple_GET_ITEM(pieces.ptr(), piece))).push_back(' ');
      }
      batch.add_written(Kind::kSplit);
    }
  }
  batch.seal();
  return batch;
}

// Returns the non-blank lines of all texts, and where each text's lines start. With `keep_empty`, a
// blank text gives one empty line.
py::tuple lines_of(const py::object& self, bool keep_empty) {
  const auto& source = self.cast<const Batch&>();
  Batch batch;
  batch.owners.push_back(self);
  Array<std::int64_t> offsets{0};
  without_gil([&] {
    std::vector<std::string_view> lines;
    for (std::size_t i = 0; i < source.sentences.size(); ++i) {
      lines.clear();
      split_lines(source.sentences[i], lines);
      for (const std::string_view line : lines) {
        if (!trim(line).empty()) batch.add(line, source.kind(i));
      }
      if (keep_empty && source.kind(i) != Kind::kNull && trim(source.sentences[i]).empty())
        batch.add({}, source.kind(i));
      offsets.push_back(static_cast<std::int64_t>(batch.sentences.size()));
    }
  });
  return py::make_tuple(std::move(batch), to_numpy(std::move(offsets)));
}

Batch select(const py::object& self, const InputArray<std::int64_t>& indices) {
  const auto& source = self.cast<const Batch&>();
  Batch batch;
  batch.owners.push_back(self);
  for (const std::int64_t i : view(indices)) {
    const std::string_view sentence = source.sentences.at(i);
    batch.add(sentence, source.kind(i));
  }
  return batch;
}

template <class Test>
py::array_t<std::int64_t> indices_where(const Batch& batch, const Test& test) {
  Array<std::int64_t> indices;
  for (std::size_t i = 0; i < batch.sentences.size(); ++i) {
    if (test(i)) indices.push_back(static_cast<std::int64_t>(i));
  }
  return to_numpy(std::move(indices));
}

bool has_word_longer_than(std::string_view sentence, std::size_t limit) {
  if (sentence.size() <= limit) return false;
  std::size_t run = 0;
  return std::ranges::any_of(
      sentence, [&](char byte) { return (run = is_whitespace(byte) ? 0 : run + 1) > limit; });
}

py::list strings(const Batch& batch, bool raw_only) {
  py::list texts;
  for (std::size_t i = 0; i < batch.sentences.size(); ++i) {
    if (!raw_only || batch.kind(i) == Kind::kText) texts.append(to_str(batch.sentences[i]));
  }
  return texts;
}

}  // namespace

void bind_batch(py::module_& module) {
  py::class_<Batch>(module, "Batch")
      .def(py::init(&from_items))
      .def_static("from_lines", from_lines)
      .def_static("from_arrow", batch_from_arrow)
      .def("__len__", [](const Batch& batch) { return batch.sentences.size(); })
      .def_property_readonly("nbytes",
                             [](const Batch& batch) {
                               return std::transform_reduce(
                                   batch.sentences.begin(), batch.sentences.end(), std::size_t{0},
                                   std::plus{}, [](std::string_view s) { return s.size() + 1; });
                             })
      .def("strings", strings, "raw_only"_a = false)
      .def("nulls",
           [](const Batch& batch) {
             return indices_where(batch,
                                  [&](std::size_t i) { return batch.kind(i) == Kind::kNull; });
           })
      .def("non_blank",
           [](const Batch& batch) {
             return indices_where(batch,
                                  [&](std::size_t i) { return !trim(batch.sentences[i]).empty(); });
           })
      .def("with_word_longer_than",
           [](const Batch& batch, std::size_t limit) {
             return indices_where(batch, [&](std::size_t i) {
               return has_word_longer_than(batch.sentences[i], limit);
             });
           })
      .def("joined",
           [](const Batch& batch) {
             std::string text;
             for (const std::string_view line : batch.sentences) text.append(line).push_back('\n');
             return py::bytes(text);
           })
      .def("select", select)
      .def("lines", lines_of, "keep_empty"_a = false)
      .def("replaced", replaced);

  py::class_<Splitter>(module, "Splitter")
      .def(py::init([](const py::bytes& table, py::handle normalizer) {
             const std::string_view bytes(table);
             const auto* classes = reinterpret_cast<const CharacterClass*>(bytes.data());
             return Splitter{{classes, classes + bytes.size()}, as_normalizer(normalizer)};
           }),
           py::keep_alive<1, 3>())
      .def("all", tokenized)
      .def("one", [](const Splitter& split, const py::str& sentence) {
        std::string tokens;
        split(utf8(sentence.ptr()), tokens);
        return py::bytes(tokens);
      });
}

}  // namespace hashgram::bindings
