#pragma once

#include <array>
#include <utility>

#include "smooth/smoothing.hpp"

namespace hashgram {

using MakeSmoothing = std::unique_ptr<Smoothing>(Parameters, const Statistics&);

MakeSmoothing make_absolute_discounting, make_add_k, make_interpolation, make_katz, make_kneser_ney,
    make_stupid_backoff, make_witten_bell;

inline constexpr auto kMethods = std::to_array<std::pair<std::string_view, MakeSmoothing*>>({
    {"absolute-discounting", make_absolute_discounting},
    {"add-k", make_add_k},
    {"interpolation", make_interpolation},
    {"katz", make_katz},
    {"kneser-ney", make_kneser_ney},
    {"stupid-backoff", make_stupid_backoff},
    {"witten-bell", make_witten_bell},
});

}  // namespace hashgram
