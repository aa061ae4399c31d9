#include "core/values/feeds.h"

#include <cmath>
#include <random>

#include "core/values/convert.h"
#include "core/values/half.h"
#include "harness.h"

namespace gateway::test {

static Route route_for(Kind kind, std::vector<DType> parts, std::optional<Shape> shape) {
  Route route;
  Port& port = route.inputs.emplace_back();
  port.kind = kind;
  port.shape = std::move(shape);
  for (DType dtype : parts) port.parts.push_back({{}, dtype});
  return route;
}

TEST(every_16_bit_float_survives_a_round_trip) {
  for (uint32_t bits = 0; bits <= 0xffff; ++bits) {
    const auto survives = [&]<class Half>(Half half) {
      half.bits = static_cast<uint16_t>(bits);
      const auto wide = static_cast<double>(half);
      const Half back(static_cast<float>(wide));
      return std::isnan(wide) ? std::isnan(static_cast<double>(back)) : back.bits == bits;
    };
    CHECK(survives(Float16{}) && survives(Bfloat16{}));
  }
}

TEST(doubles_at_the_edges_convert_exactly_or_are_refused) {
  const auto fits = [](double value, DType dtype) {
    try {
      to_tensor(array(DType::kFloat64, {}, std::vector{value}), dtype, {});
      return true;
    } catch (const Misfit&) {
      return false;
    }
  };
  CHECK(fits(-0x1p63, DType::kInt64) && !fits(0x1p63, DType::kInt64));
  CHECK(fits(0x1p63, DType::kUint64) && !fits(0x1p64, DType::kUint64));
  CHECK(fits(255, DType::kUint8) && !fits(256, DType::kUint8) && !fits(-1, DType::kUint8));
  for (int code = 1; code <= 23; ++code) {
    const auto dtype = static_cast<DType>(code);
    if (!convertible(DType::kFloat64, dtype)) continue;
    CHECK(fits(NAN, dtype) == (info(dtype).family != Family::kInteger));
    CHECK(fits(1e300, dtype) == (dtype == DType::kFloat64 || dtype == DType::kComplex128));
  }
}

TEST(shapes_that_would_abort_tensorflow_are_refused) {
  const int64_t huge = int64_t{1} << 40;
  for (const Shape& shape : {Shape{-1}, Shape{huge, huge}, Shape{huge, huge, 0}, Shape(300, 1)}) {
    CHECK(refusal([&] { Tensor::allocate(DType::kFloat32, shape); }).starts_with("No tensor can"));
  }
}

// Splits are valid at first, and then one in three is damaged.
TEST(random_row_splits_give_consistent_tensors_or_an_error) {
  std::mt19937 random(1);
  int accepted = 0;
  for (int round = 0; round < 5000; ++round) {
    Argument rows = argument(Form::kRows, Array{});
    auto items = static_cast<int64_t>(random() % 4);
    for (size_t level = random() % 4; level > 0; --level) {
      std::vector<int64_t> splits{0};
      const bool even = random() % 2 == 0;
      while (std::ssize(splits) <= items)
        splits.push_back(splits.back() + (even ? 2 : random() % 3));
      items = splits.back();
      if (random() % 3 == 0) splits[random() % splits.size()] = static_cast<int>(random() % 9) - 2;
      rows.parts.push_back(longs(splits));
    }
    rows.parts[0] = longs(std::vector<int64_t>(static_cast<size_t>(items), 7));
    const std::vector<DType> parts(1 + random() % 3, DType::kInt32);
    const Route route = route_for(parts.size() > 1 ? Kind::kRagged : Kind::kDense, parts, {});
    refusal([&] {
      const Feeds feeds = make_feeds(route.inputs, {&rows, 1});
      CHECK(feeds.tensors[0].count() == static_cast<size_t>(items));
      int64_t below = feeds.tensors[0].dim(0);
      for (size_t level = parts.size() - 1; level > 0; --level) {
        const Tensor& splits = feeds.tensors[level];
        CHECK(static_cast<const int32_t*>(splits.data())[splits.count() - 1] == below);
        below = splits.dim(0) - 1;
      }
      ++accepted;
    });
  }
  CHECK(accepted > 1000 && accepted < 4000);
}

TEST(a_sparse_index_is_accepted_exactly_when_it_is_in_bounds) {
  const Route route = route_for(Kind::kSparse, {DType::kInt64, DType::kFloat32, DType::kInt64}, {});
  for (int64_t row = -1; row <= 2; ++row) {
    for (int64_t column = -1; column <= 3; ++column) {
      const Argument sparse =
          argument(Form::kSparse, array(DType::kInt64, {1, 2}, std::vector{row, column}),
                   longs({1}), longs({2, 3}));
      const bool inside = row >= 0 && row < 2 && column >= 0 && column < 3;
      CHECK(refusal([&] { make_feeds(route.inputs, {&sparse, 1}); }).empty() == inside);
    }
  }
}

TEST(long_strings_are_copied_and_freed) {
  const std::string text(1000, 'x');
  const Shape shape{600};
  const Tensor tensor =
      to_tensor(array(DType::kString, shape, std::vector<std::string_view>(600, text)),
                DType::kString, shape);
  CHECK(Strings(tensor)[599] == text && Strings(tensor)[599].data() != text.data());
}

}  // namespace gateway::test
