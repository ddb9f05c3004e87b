// An HTTP answer, in pieces whose size the first byte chooses. The second chooses the range. No socket is opened.
#include "input.h"
#include "unbound.h"
// clang-format off: after unbound.h
#include "storage/http.cpp"
// clang-format on

namespace stoker {

static Span<const u8> unread;
static i64 piece_bytes;

Connection::Connection(const std::string&, const std::string&, i32, const TlsContext*) {}
Connection::~Connection() {}
i64 Connection::send(const void*, i64 size) { return size; }
i64 Connection::receive(void* data, i64 size) {
  REQUIRE(size > 0);
  const i64 count = lesser(lesser(size, piece_bytes), unread.size);
  memcpy(data, unread.data, count);
  unread = {unread.data + count, unread.size - count};
  return count ? count : kFailed;
}

u8* Arena::take(i64 bytes, i64) {
  REQUIRE(bytes > 0);
  return bytes > 1 << 20 ? nullptr : overflow_.emplace_back(new u8[bytes]).get();
}

}  // namespace stoker

using namespace stoker;

FUZZ_TARGET(data, size) {
  if (size < 2) return;
  unread = {data + 2, size - 2}, piece_bytes = 1 + data[0] * data[0];
  HttpJob job{data[1] / 16, data[1] ? data[1] % 16 : -1};
  const i64 wanted = job.size;
  Arena arena(0, 0);
  Exchange exchange{&job, "GET / HTTP/1.1\r\n\r\n", std::make_unique<Connection>("", "", 0, nullptr)};
  if (exchange.advance(arena)) return REQUIRE(!job.data);
  REQUIRE(wanted < 0 || job.size == wanted);
  REQUIRE(!memcmp(at<u8>(job.data), unread.data - job.size, job.size));
}
