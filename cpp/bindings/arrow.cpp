// Reads columns through the Arrow C data interface, whose specification fixes these structs.
#include <cstdint>
#include <cstring>

#include "bindings/batch.hpp"

namespace hashgram::bindings {
namespace {

struct ArrowSchema {
  const char *format, *name, *metadata;
  std::int64_t flags, n_children;
  ArrowSchema **children, *dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  std::int64_t length, null_count, offset, n_buffers, n_children;
  const void** buffers;
  ArrowArray **children, *dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

class ArrowColumn {
 public:
  ArrowColumn(const ArrowSchema& schema, const ArrowArray& array)
      : schema_(&schema), array_(&array), format_(schema.format) {}

  [[nodiscard]] bool is_null(std::int64_t row) const {
    if (format_ == "n") return true;
    if (format_.starts_with("+u") || format_ == "+r") refuse();  // these have no validity bitmap
    const auto* valid = static_cast<const std::uint8_t*>(array_->buffers[0]);
    row += array_->offset;
    return valid != nullptr && (valid[row / 8] >> row % 8 & 1) == 0;
  }

  void add_sentence(std::int64_t row, Batch& batch) const {
    if (is_null(row)) return batch.add({}, Batch::Kind::kNull);
    if (schema_->dictionary != nullptr) return dictionary().add_sentence(integer(row), batch);
    if (is_text()) return batch.add(text(row), Batch::Kind::kText);
    if (format_ != "+l" && format_ != "+L" && !format_.starts_with("+w:")) refuse();
    const ArrowColumn words(*schema_->children[0], *array_->children[0]);
    for (std::int64_t i = start(row), end = start(row + 1); i < end; ++i)
      words.write_word(i, batch);
    batch.add_written(Batch::Kind::kSplit);
  }

 private:
  [[noreturn]] void refuse() const {
    throw py::type_error(
        "a column of sentences must hold strings, or lists of strings or integers, not Arrow type "
        "'" +
        std::string(format_) + "'");
  }

  [[nodiscard]] ArrowColumn dictionary() const {
    return {*schema_->dictionary, *array_->dictionary};
  }
  [[nodiscard]] bool is_text() const { return format_ == "u" || format_ == "U" || format_ == "vu"; }

  template <class T>
  [[nodiscard]] const T& item(std::int64_t row) const {
    return static_cast<const T*>(array_->buffers[1])[array_->offset + row];
  }

  [[nodiscard]] std::int64_t start(std::int64_t row) const {
    if (format_.starts_with("+w:")) return (array_->offset + row) * std::stoll(schema_->format + 3);
    return format_ == "u" || format_ == "+l" ? item<std::int32_t>(row) : item<std::int64_t>(row);
  }

  [[nodiscard]] std::string_view text(std::int64_t row) const {
    if (format_ != "vu") {
      return {static_cast<const char*>(array_->buffers[2]) + start(row),
              static_cast<std::size_t>(start(row + 1) - start(row))};
    }
    struct View {
      std::uint32_t size, prefix, buffer, offset;
    };
    const View& view = item<View>(row);
    return {view.size <= 12
                ? reinterpret_cast<const char*>(&view) + sizeof view.size
                : static_cast<const char*>(array_->buffers[2 + view.buffer]) + view.offset,
            view.size};
  }

  [[nodiscard]] std::int64_t integer(std::int64_t row) const {
    switch (format_[0]) {
      case 'c': return item<std::int8_t>(row);
      case 'C': return item<std::uint8_t>(row);
      case 's': return item<std::int16_t>(row);
      case 'S': return item<std::uint16_t>(row);
      case 'i': return item<std::int32_t>(row);
      case 'I': return item<std::uint32_t>(row);
      case 'l':
      case 'L': return item<std::int64_t>(row);
      default: refuse();
    }
  }

  void write_word(std::int64_t row, Batch& batch) const {
    if (is_null(row))
      throw py::value_error("sentence " + std::to_string(batch.size() + 1) + " has a null word");
    if (schema_->dictionary != nullptr) return dictionary().write_word(integer(row), batch);
    is_text() ? batch.write_word(text(row)) : batch.write_id(integer(row));
  }

  const ArrowSchema* schema_;
  const ArrowArray* array_;
  std::string_view format_;
};

template <class Struct>
Struct& unwrap(const py::handle& capsule, const char* name) {
  void* pointer = PyCapsule_GetPointer(capsule.ptr(), name);
  if (pointer == nullptr) throw py::error_already_set();
  return *static_cast<Struct*>(pointer);
}

struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema*);
  int (*get_next)(ArrowArrayStream*, ArrowArray*);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};

// Makes a capsule that releases its struct, as the Arrow interface requires of the struct's holder.
template <class Struct>
py::capsule empty_capsule(const char* name) {
  return {new Struct{}, name, [](void* pointer) {
            const std::unique_ptr<Struct> owned(static_cast<Struct*>(pointer));
            if (owned->release != nullptr) owned->release(owned.get());
          }};
}

void add_chunk(const py::handle& schema, const py::object& array, Batch& batch) {
  const auto& chunk = unwrap<ArrowArray>(array, "arrow_array");
  const ArrowColumn column(unwrap<ArrowSchema>(schema, "arrow_schema"), chunk);
  batch.owners.push_back(array);
  if (batch.size() == 0) batch.reserve(chunk.length);
  for (std::int64_t row = 0; row < chunk.length; ++row) column.add_sentence(row, batch);
}

}  // namespace

Batch batch_from_arrow(const py::object& column) {
  Batch batch;
  if (py::hasattr(column, "__arrow_c_array__")) {
    const py::tuple capsules = column.attr("__arrow_c_array__")();
    add_chunk(capsules[0], capsules[1], batch);
  } else {
    const py::object capsule = column.attr("__arrow_c_stream__")();
    auto& stream = unwrap<ArrowArrayStream>(capsule, "arrow_array_stream");
    const auto check = [&](int status) {
      if (status == 0) return;
      const char* cause = stream.get_last_error(&stream);
      throw py::value_error(std::string("cannot read the column: ") +
                            (cause != nullptr ? cause : "unknown cause"));
    };
    const py::capsule schema = empty_capsule<ArrowSchema>("arrow_schema");
    check(stream.get_schema(&stream, schema.get_pointer<ArrowSchema>()));
    while (true) {
      const py::capsule array = empty_capsule<ArrowArray>("arrow_array");
      check(stream.get_next(&stream, array.get_pointer<ArrowArray>()));
      if (array.get_pointer<ArrowArray>()->release == nullptr) break;
      add_chunk(schema, array, batch);
    }
  }
  batch.seal();
  return batch;
}

}  // namespace hashgram::bindings
