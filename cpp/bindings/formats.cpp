#include "bindings/batch.hpp"
#include "formats/arpa_writer.hpp"
#include "formats/scores.hpp"
#include "query/table_scorer.hpp"

namespace hashgram::bindings {
namespace {

py::bytes to_bytes(const Array<char>& text) { return {text.data(), text.size()}; }

py::bytes extend_json(
    const Batch& objects,
    const std::vector<std::tuple<std::string, InputArray<double>, bool>>& columns) {
  std::vector<JsonMember> members;
  members.reserve(columns.size());
  for (const auto& [name, values, integral] : columns)
    members.push_back({name, view(values), integral});
  return to_bytes(without_gil([&] { return extend_json_objects(objects.sentences, members); }));
}

}  // namespace

void bind_formats(py::module_& module) {
  module.def("format_lines", [](const InputArray<double>& values) {
    return to_bytes(without_gil([&] { return format_lines(view(values)); }));
  });
  module.def("extend_json_objects", extend_json);

  py::class_<ArpaWriter>(module, "ArpaWriter")
      .def(py::init([](const TableScorer& scorer) { return ArpaWriter(scorer.table()); }),
           py::keep_alive<1, 2>())
      .def("__len__", &ArpaWriter::parts)
      .def("format", [](const ArpaWriter& writer, std::size_t part) {
        return py::memoryview(to_numpy(without_gil([&] { return writer.format(part); })));
      });
}

}  // namespace hashgram::bindings
