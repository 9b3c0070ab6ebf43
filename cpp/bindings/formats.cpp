#include "arpa/reader.hpp"
#include "arpa/writer.hpp"
#include "bindings/batch.hpp"
#include "kenlm/probing.hpp"
#include "kenlm/trie.hpp"
#include "platform/checksum.hpp"
#include "query/score_text.hpp"
#include "table/scorer.hpp"

namespace hashgram::bindings {
namespace {

py::bytes to_bytes(const Array<char>& text) { return {text.data(), text.size()}; }

std::unique_ptr<Scorer> open_kenlm(const py::memoryview& file) {
  kenlm::PartReader parts(HeldBytes(file).bytes());
  const ReleasedGil released;
  const auto header = kenlm::Header::read(parts);
  return header.is_probing() ? kenlm::open_probing(header, parts) : kenlm::open_trie(header, parts);
}

}  // namespace

void bind_formats(py::module_& module) {
  module.def("format_lines", [](const InputArray<double>& values) {
    return to_bytes(without_gil([&] { return format_lines(view(values)); }));
  });

  module.attr("CHECKSUM_BLOCK") = kChecksumBlock;
  module.def("block_checksums", [](std::uint64_t offset, const py::buffer& content) {
    const HeldBytes held(content);
    return without_gil([&] { return block_checksums(offset, held.bytes()); });
  });

  module.def("open_kenlm", open_kenlm, py::keep_alive<0, 1>());
  module.def(
      "write_kenlm",
      [](const TableScorer& scorer, unsigned threads) {
        return kenlm::write_probing(scorer.table(), threads);
      },
      WithoutGil());

  py::class_<Allowance>(module, "Allowance")
      .def(py::init([](unsigned threads, std::size_t thread_bytes, std::size_t store_bytes,
                       std::size_t image_bytes, std::string folder,
                       const std::optional<py::buffer>& source) {
             return Allowance{threads,
                              thread_bytes,
                              store_bytes,
                              image_bytes,
                              std::move(folder),
                              source ? HeldBytes(*source).bytes() : std::span<const std::byte>()};
           }),
           py::keep_alive<1, 7>())
      .def_readonly("threads", &Allowance::threads);

  py::class_<ArpaReader>(module, "ArpaReader")
      .def(py::init<Allowance>())
      .def("feed",
           [](ArpaReader& reader, const py::buffer& content) {
             const HeldBytes held(content);
             without_gil([&] { reader.feed(held.text()); });
           })
      .def("finish", &ArpaReader::finish, WithoutGil())
      .def_property_readonly("portion", &ArpaReader::portion)
      .def_property_readonly("repairs", &ArpaReader::repairs);

  py::class_<ArpaWriter>(module, "ArpaWriter")
      .def(py::init([](const TableScorer& scorer, bool sort, const Allowance& allowance) {
             return without_gil([&] { return ArpaWriter(scorer.table(), sort, allowance); });
           }),
           py::keep_alive<1, 2>())
      .def("start_order", &ArpaWriter::start_order, WithoutGil())
      .def("format", [](const ArpaWriter& writer, std::size_t part) {
        return py::memoryview(to_numpy(without_gil([&] { return writer.format(part); })));
      });
}

}  // namespace hashgram::bindings
