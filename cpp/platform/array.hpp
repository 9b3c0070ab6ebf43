#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <iterator>
#include <new>
#include <type_traits>
#include <utility>

namespace hashgram {

// A vector of plain data that leaves new elements uninitialised unless it is given a value.
// std::vector can only do that with a custom allocator, and then it fills and moves elements one at
// a time.
template <class T>
class Array {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  using value_type = T;

  Array() = default;
  explicit Array(std::size_t size) { resize(size); }
  Array(std::size_t size, const T& value) { resize(size, value); }
  Array(std::initializer_list<T> items) { append(items.begin(), items.end()); }
  Array(const Array& other) { append(other.begin(), other.end()); }
  Array(Array&& other) noexcept { swap(other); }
  Array& operator=(Array other) noexcept {
    swap(other);
    return *this;
  }
  ~Array() { ::operator delete(data_, kAlignment); }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] T* data() { return data_; }
  [[nodiscard]] const T* data() const { return data_; }
  [[nodiscard]] T* begin() { return data_; }
  [[nodiscard]] const T* begin() const { return data_; }
  [[nodiscard]] T* end() { return data_ + size_; }
  [[nodiscard]] const T* end() const { return data_ + size_; }
  T& operator[](std::size_t i) { return data_[i]; }
  const T& operator[](std::size_t i) const { return data_[i]; }
  [[nodiscard]] const T& back() const { return data_[size_ - 1]; }

  void clear() { size_ = 0; }
  void reserve(std::size_t capacity) {
    if (capacity <= capacity_) return;
    if (capacity > SIZE_MAX / sizeof(T)) throw std::bad_alloc();
    T* larger = static_cast<T*>(::operator new(capacity * sizeof(T), kAlignment));
    if (size_ > 0) std::memcpy(static_cast<void*>(larger), data_, size_ * sizeof(T));
    ::operator delete(std::exchange(data_, larger), kAlignment);
    capacity_ = capacity;
  }
  void resize(std::size_t size) {
    if (size > capacity_) [[unlikely]]
      reserve(std::max(size, capacity_ + capacity_ / 2));
    size_ = size;
  }
  void resize(std::size_t size, T value) {
    const std::size_t before = std::min(size_, size);
    resize(size);
    std::fill(data_ + before, data_ + size, value);
  }
  void assign(std::size_t size, T value) {
    clear();
    resize(size, value);
  }
  void push_back(T value) {
    resize(size_ + 1);
    data_[size_ - 1] = value;
  }
  // The items must not be part of this array.
  template <class Iterator>
  void append(Iterator first, Iterator last) {
    const std::size_t before = size_;
    resize(before + std::distance(first, last));
    std::copy(first, last, data_ + before);
  }
  // Grows the array to at least `size` elements and never shrinks it, which suits scratch space.
  T* room_for(std::size_t size) {
    resize(std::max(size, size_));
    return data_;
  }

 private:
  static constexpr std::align_val_t kAlignment{std::max<std::size_t>(alignof(T), 16)};

  void swap(Array& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  T* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace hashgram
