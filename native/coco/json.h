// Reads JSON in one pass, with no tree. Like Python's own reader, it takes NaN and Infinity.
#pragma once
#include <algorithm>
#include <charconv>
#include <stdexcept>
#include <string>
#include <string_view>

#include "_device/portable.h"

namespace stoker {

class JsonReader {
 public:
  explicit JsonReader(std::string_view text) : begin_(text.data()), at_(begin_), end_(begin_ + text.size()) {}

  [[noreturn]] void fail(const std::string& problem) const {
    const char* line = at_;
    while (line > begin_ && line[-1] != '\n') line--;
    throw std::invalid_argument("line " + std::to_string(1 + std::count(begin_, at_, '\n')) + ", column " +
                                std::to_string(1 + at_ - line) + ": " +
                                (at_ == end_ && !is_done_ ? "the file ends too soon; it may be cut short" : problem));
  }

  // The first character of the next value, or NUL at the end.
  char peek() {
    while (at_ < end_ && (*at_ == ' ' || *at_ == '\n' || *at_ == '\r' || *at_ == '\t')) at_++;
    return at_ < end_ ? *at_ : 0;
  }

  bool take(std::string_view word) {
    if (peek() != word[0] || std::string_view(at_, end_ - at_).substr(0, word.size()) != word) return false;
    at_ += word.size();
    return true;
  }

  void finish() {
    is_done_ = true;
    if (peek(), at_ < end_) fail("there is more text after the JSON object");
  }

  // `read_item()` must consume one value.
  template <class ReadItem>
  void read_list(const char* what, ReadItem read_item) {
    if (!take("[")) fail(std::string(what) + " must be a list");
    if (take("]")) return;
    do read_item();
    while (take(","));
    if (!take("]")) fail("a ',' or ']' is expected");
  }

  // `read_member(key)` must consume one value. The key lasts until it does.
  template <class ReadMember>
  void read_object(const char* what, ReadMember read_member) {
    if (!take("{")) fail(std::string(what) + " must be an object, in { and }");
    if (take("}")) return;
    do {
      std::string_view key = read_string("a key");
      if (!take(":")) fail("a ':' is expected");
      read_member(key);
    } while (take(","));
    if (!take("}")) fail("a ',' or '}' is expected");
  }

  // The result lasts until the next string is read.
  std::string_view read_string(const char* what) {
    if (!take("\"")) fail(std::string(what) + " must be a string, in double quotes");
    const char* start = at_;
    while (at_ < end_ && *at_ != '"' && *at_ != '\\') at_++;
    if (at_ < end_ && *at_ == '"') return {start, size_t(at_++ - start)};
    unescaped_.assign(start, at_);
    for (char next; (next = next_character()) != '"';) {
      if (next == '\\')
        unescape();
      else
        unescaped_ += next;
    }
    return unescaped_;
  }

  // A number or a word such as true, as it is written.
  std::string_view read_word() {
    peek();
    const char* start = at_;
    while (at_ < end_ && *at_ > ' ' && !is_one_of(*at_, ",:[]{}\"")) at_++;
    return {start, size_t(at_ - start)};
  }

  // Some tools put numbers in quotes.
  double read_number(const char* what) {
    const bool is_quoted = peek() == '"';
    double value = 0;
    if (!is_quoted && read_short_decimal(value)) return value;
    std::string_view word = is_quoted ? read_string(what) : read_word();
    if (!parse(word, value))
      fail(std::string(what) + " must be a number" + (word.empty() ? "" : ", not " + quote(word)));
    return value;
  }

  // Only brackets and strings are checked.
  void skip() {
    i64 depth = 0;
    do {
      const char next = peek();
      if (next == '"')
        read_string("");
      else if (next == '[' || next == '{')
        depth++, at_++;
      else if (depth && (next == ']' || next == '}'))
        depth--, at_++;
      else if (depth)
        next_character();
      else if (read_word().empty())
        fail("a value is expected");
      while (depth && at_ < end_ && u8(*at_ - '#') < '[' - '#') at_++;  // digits, points and commas
    } while (depth);
  }

  template <class Number>
  static bool parse(std::string_view word, Number& value) {
    auto [stop, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    return error == std::errc() && stop == word.data() + word.size();
  }

  static std::string quote(std::string_view word) {
    std::string text(word.substr(0, 40));
    std::replace_if(text.begin(), text.end(), [](u8 c) { return c < ' ' || c > '~'; }, '?');
    return "'" + text + "'";
  }

 private:
  static bool is_one_of(char character, std::string_view set) { return set.find(character) != set.npos; }

  char next_character() {
    if (at_ == end_) fail("");
    return *at_++;
  }

  // Up to 15 digits, where one division gives the correctly rounded value. Most numbers are such.
  bool read_short_decimal(double& value) {
    const char* at = at_;
    i64 digits = 0, divisor = 1, count = 0;
    for (; at < end_ && u8(*at - '0') < 10 && count < 15; count++) digits = digits * 10 + (*at++ - '0');
    if (count && at < end_ && *at == '.') {
      for (at++; at < end_ && u8(*at - '0') < 10 && count < 15; count++)
        digits = digits * 10 + (*at++ - '0'), divisor *= 10;
    }
    if (!count || at == end_ || (*at != ',' && *at != ']' && *at != '}' && *at > ' ')) return false;
    at_ = at, value = double(digits) / double(divisor);
    return true;
  }

  u32 read_code_unit() {
    u32 code = 0;
    if (end_ - at_ < 4 || std::from_chars(at_, at_ + 4, code, 16).ptr != at_ + 4) fail("\\u needs four hex digits");
    at_ += 4;
    return code;
  }

  void unescape() {
    const char letter = next_character();
    if (letter != 'u') {
      const size_t index = std::string_view("\"\\/bfnrt").find(letter);
      if (index == std::string_view::npos) fail("a backslash in a string must be doubled");
      return unescaped_.push_back("\"\\/\b\f\n\r\t"[index]);
    }
    u32 code = read_code_unit();
    if (code >> 10 == 0x36 && end_ - at_ > 2 && at_[0] == '\\' && at_[1] == 'u') {
      at_ += 2;
      code = 0x10000 + ((code & 0x3ff) << 10 | (read_code_unit() & 0x3ff));
    }
    // A lone \udcXX is how Python writes a byte of a file name that is not UTF-8.
    if (code < 0x80 || code >> 7 == 0xdc80 >> 7) return unescaped_.push_back(char(code));
    const i32 more = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    unescaped_ += char(0xff80 >> more | code >> 6 * more);
    for (i32 i = more - 1; i >= 0; i--) unescaped_ += char(0x80 | (code >> 6 * i & 0x3f));
  }

  const char *begin_, *at_, *end_;
  std::string unescaped_;
  bool is_done_ = false;
};

}  // namespace stoker
