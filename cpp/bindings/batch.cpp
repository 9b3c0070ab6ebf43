#include "bindings/batch.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>

#include "platform/parallel.hpp"
#include "text/lines.hpp"

namespace hashgram::bindings {

Batch::Batch(IndexedText text, std::vector<Kind> nulls)
    : kinds_(std::move(nulls)), indexed_(std::make_unique<Indexed>()) {
  indexed_->text = std::move(text);
}

Batch Batch::from_lines(const py::bytes& text) {
  Batch batch;
  batch.owners.push_back(text);
  split_lines(std::string_view(text), batch.texts_);
  return batch;
}

std::size_t Batch::size() const {
  return indexed_ ? indexed_->text.indices.view().sentences() : texts_.size();
}

std::size_t Batch::bytes() const {
  if (indexed_) return size() + indexed_->text.indices.ids.size() * sizeof(WordId);
  return std::transform_reduce(texts_.begin(), texts_.end(), size(), std::plus{},
                               [](std::string_view text) { return text.size(); });
}

Batch::Kind Batch::kind(std::size_t i) const {
  const Kind given = kinds_.empty() ? Kind::kText : kinds_[i];
  return indexed_ && given == Kind::kText ? Kind::kSplit : given;
}

Sentences Batch::sentences() const {
  return indexed_ ? Sentences(indexed_->text.view()) : Sentences(Texts(texts_));
}

Texts Batch::texts() const {
  if (!indexed_) return texts_;
  std::call_once(indexed_->once, [&] {
    Batch& spelled = *(indexed_->spelled = std::make_unique<Batch>());
    for (std::size_t i = 0; i < size(); ++i) {
      spell_sentence(indexed_->text.view(), i, spelled.text());
      spelled.add_written(Kind::kText);
    }
    spelled.seal();
  });
  return indexed_->spelled->texts_;
}

void Batch::add(std::string_view sentence, Kind kind) {
  if (kind != Kind::kText || !kinds_.empty()) {
    kinds_.resize(size(), Kind::kText);
    kinds_.push_back(kind);
  }
  texts_.push_back(sentence);
}

void Batch::write_word(std::string_view word) {
  if (word.empty() || std::ranges::any_of(word, is_whitespace)) {
    throw py::value_error("sentence " + std::to_string(size() + 1) +
                          " is already split, but its word '" + std::string(word) +
                          "' is empty or holds whitespace; write a space inside a word as '▁'");
  }
  text_->append(word).push_back(' ');
}

void Batch::write_id(std::int64_t id) {
  std::array<char, 24> digits;
  text_->append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), id).ptr)
      .push_back(kAfterId);
}

void Batch::add_written(Kind kind) {
  written_.emplace_back(size(), text_->size());
  add({}, kind);
}

void Batch::seal() {
  std::size_t begin = 0;
  for (const auto& [sentence, end] : std::exchange(written_, {})) {
    texts_[sentence] = std::string_view(*text_).substr(begin, end - begin);
    begin = end;
  }
}

namespace {

using Kind = Batch::Kind;

[[noreturn]] void refuse(const Batch& batch, const char* what, PyObject* item) {
  throw py::type_error("sentence " + std::to_string(batch.size() + 1) + what +
                       Py_TYPE(item)->tp_name +
                       "; a sentence is a str, or a list of words or of integer ids");
}

std::string_view sentence_text(const Batch& batch, PyObject* text) {
  try {
    return utf8(text);
  } catch (const py::error_already_set& error) {
    if (!error.matches(PyExc_UnicodeError)) throw;
    throw py::value_error("sentence " + std::to_string(batch.size() + 1) +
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
  batch.reserve(size);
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

// Replaces the sentences that are not yet split with `texts`, in order.
Batch replaced(const py::object& self, const py::tuple& texts) {
  const auto& source = self.cast<const Batch&>();
  Batch batch;
  batch.owners = {self, texts};
  for (std::size_t i = 0, next = 0; i < source.size(); ++i) {
    const bool is_raw = source.kind(i) == Kind::kText;
    batch.add(is_raw ? utf8(texts[next++].ptr()) : source.texts()[i], source.kind(i));
  }
  return batch;
}

Batch select_indexed(const Batch& source, std::span<const std::int64_t> chosen) {
  const auto [ids, offsets] = source.indexed()->indices.view();
  IndexedText text{source.indexed()->words};
  std::vector<Kind> kinds;
  for (const std::int64_t i : chosen) {
    text.indices.ids.append(ids.begin() + offsets[i], ids.begin() + offsets[i + 1]);
    text.indices.offsets.push_back(static_cast<std::int64_t>(text.indices.ids.size()));
    kinds.push_back(source.kind(i));
  }
  Batch batch(std::move(text), std::move(kinds));
  batch.token_ids = source.token_ids;
  return batch;
}

Batch select(const py::object& self, const InputArray<std::int64_t>& indices) {
  const auto& source = self.cast<const Batch&>();
  for (const std::int64_t i : view(indices)) {
    if (static_cast<std::size_t>(i) >= source.size()) throw py::index_error("no such sentence");
  }
  if (source.indexed() != nullptr) return select_indexed(source, view(indices));
  Batch batch;
  batch.owners.push_back(self);
  for (const std::int64_t i : view(indices)) batch.add(source.texts()[i], source.kind(i));
  return batch;
}

// Returns the sentences of all documents, and where each document's sentences start. A sentence is
// a non-blank line or, if `whole`, a non-blank document. With `keep_empty`, a blank document gives
// one sentence, which is empty unless `whole`.
py::tuple lines_of(const py::object& self, bool keep_empty, bool whole) {
  const auto& source = self.cast<const Batch&>();
  Array<std::int64_t> offsets{0};
  if (const IndexedText* indexed = source.indexed()) {
    Array<std::int64_t> kept;
    for (std::size_t i = 0; i < source.size(); ++i) {
      const bool is_empty = indexed->indices.offsets[i] == indexed->indices.offsets[i + 1];
      if (!is_empty || (keep_empty && source.kind(i) != Kind::kNull))
        kept.push_back(static_cast<std::int64_t>(i));
      offsets.push_back(static_cast<std::int64_t>(kept.size()));
    }
    return py::make_tuple(
        kept.size() == source.size() ? self : py::cast(select_indexed(source, kept)),
        to_numpy(std::move(offsets)));
  }
  Batch batch;
  batch.owners.push_back(self);
  without_gil([&] {
    std::vector<std::string_view> lines;
    for (std::size_t i = 0; i < source.size(); ++i) {
      const std::string_view document = source.texts()[i];
      lines.clear();
      whole ? lines.push_back(document) : split_lines(document, lines);
      for (const std::string_view line : lines) {
        if (!trim(line).empty()) batch.add(line, source.kind(i));
      }
      if (keep_empty && source.kind(i) != Kind::kNull && trim(document).empty())
        batch.add(whole ? document : "", source.kind(i));
      offsets.push_back(static_cast<std::int64_t>(batch.size()));
    }
  });
  return py::make_tuple(std::move(batch), to_numpy(std::move(offsets)));
}

template <class Test>
py::array_t<std::int64_t> indices_where(const Batch& batch, const Test& test) {
  Array<std::int64_t> indices;
  for (std::size_t i = 0; i < batch.size(); ++i) {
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

py::array_t<std::int64_t> with_word_longer_than(const Batch& batch, std::size_t limit) {
  bool may_have = batch.indexed() == nullptr;
  const Words listed = may_have ? Words{} : batch.indexed()->words.view();
  for (std::size_t i = 0; i < listed.count; ++i) may_have |= listed[i].size() > limit;
  return indices_where(batch, [&](std::size_t i) {
    return may_have && has_word_longer_than(batch.texts()[i], limit);
  });
}

py::list strings(const Batch& batch, bool raw_only) {
  py::list texts;
  for (std::size_t i = 0; i < batch.size(); ++i) {
    if (!raw_only || batch.kind(i) == Kind::kText) texts.append(to_str(batch.texts()[i]));
  }
  return texts;
}

}  // namespace

void bind_batch(py::module_& module) {
  py::class_<Batch>(module, "Batch")
      .def(py::init(&from_items))
      .def_static("from_lines", Batch::from_lines)
      .def_static("from_arrow", batch_from_arrow)
      .def("__len__", &Batch::size)
      .def_property_readonly("nbytes", &Batch::bytes)
      .def_property_readonly("is_indexed", [](const Batch& b) { return b.indexed() != nullptr; })
      .def("strings", strings, "raw_only"_a = false)
      .def("nulls",
           [](const Batch& batch) {
             return indices_where(batch,
                                  [&](std::size_t i) { return batch.kind(i) == Kind::kNull; });
           })
      .def("non_blank",
           [](const Batch& batch) {
             const IndexedText* indexed = batch.indexed();
             return indices_where(batch, [&](std::size_t i) {
               return indexed != nullptr
                          ? indexed->indices.offsets[i] < indexed->indices.offsets[i + 1]
                          : !trim(batch.texts()[i]).empty();
             });
           })
      .def("with_word_longer_than", with_word_longer_than)
      .def("joined",
           [](const Batch& batch) {
             std::string text;
             for (const std::string_view line : batch.texts()) text.append(line).push_back('\n');
             return py::bytes(text);
           })
      .def("select", select)
      .def("lines", lines_of, "keep_empty"_a = false, "whole"_a = false)
      .def("replaced", replaced);
  bind_tokenizing(module);
  bind_surprisal(module);
}

}  // namespace hashgram::bindings
