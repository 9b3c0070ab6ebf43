// Usage: core_tests [PART]. Runs the tests whose names contain PART.
#include <iostream>
#include <map>

#include "platform/cpu.hpp"
#include "support.hpp"

namespace {

auto& tests() {
  static std::map<std::string, void (*)()> listed;
  return listed;
}

}  // namespace

bool hashgram::list_test(const char* name, void (*test)()) {
  return tests().emplace(name, test).second;
}

int main(int count, char** arguments) {
  int passed = 0;
  int failed = 0;
  for (const std::string& instructions : hashgram::instruction_sets()) {
    hashgram::use_instruction_set(instructions);
    for (const auto& [name, test] : tests()) {
      if (count > 1 && name.find(arguments[1]) == std::string::npos) continue;
      try {
        test();
        ++passed;
      } catch (const std::exception& error) {
        std::cout << name << " (" << instructions << "): " << error.what() << '\n';
        ++failed;
      }
    }
  }
  std::cout << passed << " passed, " << failed << " failed\n";
  return passed > 0 && failed == 0 ? 0 : 1;
}
