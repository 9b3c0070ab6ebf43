#include "arpa/reader.hpp"
#include "fuzzing.hpp"
#include "table/scorer.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace hashgram;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  Pages image;
  try {
    ArpaReader reader(Allowance{});
    reader.feed(text.substr(0, size / 3));
    reader.feed(text.substr(size / 3));
    image = reader.finish();
  } catch (const FormatError&) {
    return 0;
  }
  exercise(*open_table(image.bytes()));  // whatever is accepted must give a sound table
  return 0;
}
