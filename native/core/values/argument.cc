#include "core/values/argument.h"

#include <algorithm>
#include <cstring>

namespace gateway {
namespace {

// Owns the elements of one array.
class Copied : public Elements {
 public:
  explicit Copied(const Array& array) : is_text_(array.dtype == DType::kString) {
    const auto count = static_cast<size_t>(std::max<int64_t>(element_count(array.shape), 0));
    size_ = is_text_ ? 0 : info(array.dtype).size;
    if (!is_text_) {
      bytes_.resize(count * size_);
      if (count > 0) array.elements->read(0, count, bytes_.data());
      return;
    }
    std::vector<std::string_view> texts(count);
    array.elements->read(0, count, texts.data());
    for (const std::string_view text : texts) ends_.push_back(bytes_.append(text).size());
  }

  size_t bytes() const { return bytes_.size(); }

  void read(size_t first, size_t count, void* out) const override {
    if (!is_text_) return void(std::memcpy(out, bytes_.data() + first * size_, count * size_));
    for (size_t i = first; i < first + count; ++i) {
      static_cast<std::string_view*>(out)[i - first] = {bytes_.data() + ends_[i],
                                                        ends_[i + 1] - ends_[i]};
    }
  }

 private:
  const bool is_text_;
  size_t size_;
  std::string bytes_;
  std::vector<size_t> ends_{0};
};

}  // namespace

std::vector<Argument> copy_of(std::span<const Argument> arguments, size_t& bytes) {
  std::vector<Argument> copies;
  for (const Argument& argument : arguments) {
    Argument& copy =
        copies.emplace_back(Argument{argument.form, {}, argument.flaw, argument.flaw_at});
    for (const Array& part : argument.parts) {
      auto elements = part.elements ? std::make_unique<Copied>(part) : nullptr;
      bytes += elements ? elements->bytes() : 0;
      copy.parts.push_back({part.dtype, part.shape, std::move(elements)});
    }
  }
  return copies;
}

}  // namespace gateway
