#include "core/values/slices.h"

#include <algorithm>

#include "harness.h"

namespace gateway::test {

using Longs = std::vector<int64_t>;

static Tensor tensor(const Shape& shape, const Longs& values) {
  Tensor made = Tensor::allocate(DType::kInt64, shape);
  std::ranges::copy(values, static_cast<int64_t*>(made.data()));
  return made;
}

static Tensor row(const Longs& values) { return tensor({std::ssize(values)}, values); }

template <class... Parts>
static std::vector<Tensor> parts(Parts... each) {
  std::vector<Tensor> all;
  (all.push_back(std::move(each)), ...);
  return all;
}

static std::vector<Longs> joined(const std::vector<Slice>& slices) {
  std::vector<Longs> all;
  for (const Tensor& part : join(slices)) {
    const auto* data = static_cast<const int64_t*>(part.data());
    all.emplace_back(data, data + part.count());
  }
  return all;
}

TEST(dense_rows_are_padded_in_every_dimension) {
  const auto tall = parts(tensor({2, 2, 1}, {1, 2, 3, 4})), wide = parts(tensor({1, 1, 2}, {5, 6}));
  const Value one{Kind::kDense, tall}, other{Kind::kDense, wide};
  CHECK(can_join(one, other, true) && !can_join(one, other, false));
  CHECK(joined({{one, 1, 2}, {other, 0, 1}})[0] == (Longs{3, 0, 4, 0, 5, 6, 0, 0}));
}

TEST(ragged_rows_are_cut_at_every_level) {
  // It is [[[1], []], [], [[2, 3]]].
  const auto nested = parts(row({1, 2, 3}), row({0, 2, 2, 3}), row({0, 1, 1, 3}));
  const Value value{Kind::kRagged, nested};
  CHECK(count_rows(value) == 3);
  CHECK(joined({{value, 1, 3}, {value, 0, 1}}) ==
        (std::vector<Longs>{{2, 3, 1}, {0, 0, 1, 3}, {0, 2, 3, 3}}));
}

TEST(sparse_rows_are_found_in_any_order) {
  const auto cells = parts(tensor({3, 2}, {2, 1, 0, 3, 2, 0}), row({7, 8, 9}), row({3, 4}));
  const Value value{Kind::kSparse, cells};
  CHECK(joined({{value, 1, 2}}) == (std::vector<Longs>{{}, {}, {1, 4}}));
  CHECK(joined({{value, 0, 1}, {value, 2, 3}}) ==
        (std::vector<Longs>{{0, 3, 1, 1, 1, 0}, {8, 7, 9}, {2, 4}}));
}

TEST(splits_that_leave_their_values_are_refused) {
  for (const Longs& splits : {Longs{0, 9}, Longs{-1, 1}, Longs{2, 1}, Longs{0}}) {
    const auto broken = parts(row({1, 2}), row(splits));
    CHECK(!refusal([&] { joined({{{Kind::kRagged, broken}, 0, 1}}); }).empty());
  }
}

}  // namespace gateway::test
