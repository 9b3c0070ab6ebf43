// The parts of the extension that serve decoders.
#pragma once

#include "bindings/common.hpp"

namespace hashgram::bindings {

void bind_ctc(py::module_& module);
void bind_token_rows(py::module_& module);

}  // namespace hashgram::bindings
