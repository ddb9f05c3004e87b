// A non-blocking TCP connection, with TLS from the system's OpenSSL, which is loaded only if it is needed.
#pragma once
#include <string>

#include "_device/portable.h"

namespace stoker {

class TlsContext {
 public:
  // Trusts the authorities in a file and in a folder, either of which may be empty.
  TlsContext(bool verifies, const std::string& file, const std::string& folder);
  TlsContext(const TlsContext&) = delete;
  ~TlsContext();
  bool is_usable() const { return context_; }

 private:
  friend class Connection;
  void* context_ = nullptr;
};

class Connection {
 public:
  static constexpr i64 kWait = -1, kFailed = -2;

  // `address` is numeric. A failure shows at the first transfer.
  Connection(const std::string& host, const std::string& address, i32 port, const TlsContext* tls);
  Connection(const Connection&) = delete;
  ~Connection();

  // These give a positive number of bytes, kFailed, or kWait until `descriptor()` is ready for `events()`.
  i64 send(const void* data, i64 size);
  i64 receive(void* data, i64 size);

  int descriptor() const { return descriptor_; }
  short events() const { return events_; }

 private:
  i64 outcome(i64 result, short events);

  int descriptor_ = -1;
  void* session_ = nullptr;
  short events_ = 0;
};

}  // namespace stoker
