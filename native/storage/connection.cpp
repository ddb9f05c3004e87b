#include "storage/connection.h"

#include <dlfcn.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>

namespace stoker {
namespace {

// From OpenSSL 3's ssl.h.
constexpr int kVerifyPeer = 1, kWantRead = 2, kWantWrite = 3;
constexpr int kSetReadAhead = 41, kSetServerName = 55, kSetLeastVersion = 123, kTls12 = 0x0303;
constexpr i64 kMostAtOnce = 1 << 30;

struct OpenSsl {
  void* library = dlopen("libssl.so.3", RTLD_NOW | RTLD_LOCAL);
  bool is_complete = library;

#define FUNCTION(name, Result, ...) Result (*name)(__VA_ARGS__) = reinterpret_cast<Result (*)(__VA_ARGS__)>(find(#name))
  FUNCTION(TLS_client_method, const void*, void);
  FUNCTION(SSL_CTX_new, void*, const void*);
  FUNCTION(SSL_CTX_free, void, void*);
  FUNCTION(SSL_CTX_ctrl, long, void*, int, long, void*);
  FUNCTION(SSL_CTX_set_verify, void, void*, int, void*);
  FUNCTION(SSL_CTX_load_verify_locations, int, void*, const char*, const char*);
  FUNCTION(SSL_new, void*, void*);
  FUNCTION(SSL_free, void, void*);
  FUNCTION(SSL_ctrl, long, void*, int, long, const void*);
  FUNCTION(SSL_set_fd, int, void*, int);
  FUNCTION(SSL_set1_host, int, void*, const char*);
  FUNCTION(SSL_set_connect_state, void, void*);
  FUNCTION(SSL_read, int, void*, void*, int);
  FUNCTION(SSL_write, int, void*, const void*, int);
  FUNCTION(SSL_get_error, int, const void*, int);
  FUNCTION(ERR_clear_error, void, void);
#undef FUNCTION

  void* find(const char* name) {
    void* function = library ? dlsym(library, name) : nullptr;
    is_complete &= function != nullptr;
    return function;
  }
};

const OpenSsl& ssl() {
  static const OpenSsl functions;
  return functions;
}

int start_connecting(const std::string& address, i32 port) {
  addrinfo wanted{}, *found;
  wanted.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, wanted.ai_socktype = SOCK_STREAM;
  if (getaddrinfo(address.c_str(), std::to_string(port).c_str(), &wanted, &found)) return -1;
  int descriptor = -1, on = 1;
#ifdef SOCK_NONBLOCK
  descriptor = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
#endif
  if (descriptor >= 0) {
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (connect(descriptor, found->ai_addr, found->ai_addrlen) && errno != EINPROGRESS) {
      close(descriptor);
      descriptor = -1;
    }
  }
  freeaddrinfo(found);
  return descriptor;
}

}  // namespace

TlsContext::TlsContext(bool verifies, const std::string& file, const std::string& folder) {
  if (!ssl().is_complete || !(context_ = ssl().SSL_CTX_new(ssl().TLS_client_method()))) return;
  ssl().SSL_CTX_ctrl(context_, kSetLeastVersion, kTls12, nullptr);
  ssl().SSL_CTX_ctrl(context_, kSetReadAhead, 1, nullptr);
  if (verifies) {
    // If the authorities cannot be loaded, nobody is trusted.
    auto or_null = [](const std::string& path) { return path.empty() ? nullptr : path.c_str(); };
    ssl().SSL_CTX_set_verify(context_, kVerifyPeer, nullptr);
    ssl().SSL_CTX_load_verify_locations(context_, or_null(file), or_null(folder));
  }
  ssl().ERR_clear_error();
}

TlsContext::~TlsContext() {
  if (context_) ssl().SSL_CTX_free(context_);
}

Connection::Connection(const std::string& host, const std::string& address, i32 port, const TlsContext* tls) {
  if (tls && (!tls->is_usable() || host.empty())) return;
  descriptor_ = start_connecting(address, port);
  if (descriptor_ < 0 || !tls) return;
  session_ = ssl().SSL_new(tls->context_);
  if (!session_ || !ssl().SSL_set_fd(session_, descriptor_) || !ssl().SSL_set1_host(session_, host.c_str())) {
    close(descriptor_);
    descriptor_ = -1;
    return;
  }
  if (host != address) ssl().SSL_ctrl(session_, kSetServerName, 0, host.c_str());
  ssl().SSL_set_connect_state(session_);
}

Connection::~Connection() {
  if (session_) ssl().SSL_free(session_);
  if (descriptor_ >= 0) close(descriptor_);
}

i64 Connection::send(const void* data, i64 size) {
  if (descriptor_ < 0) return kFailed;
  if (!session_) return outcome(::send(descriptor_, data, size, MSG_NOSIGNAL), POLLOUT);
  ssl().ERR_clear_error();
  return outcome(ssl().SSL_write(session_, data, lesser(size, kMostAtOnce)), POLLOUT);
}

i64 Connection::receive(void* data, i64 size) {
  if (!session_) return outcome(recv(descriptor_, data, size, 0), POLLIN);
  ssl().ERR_clear_error();
  return outcome(ssl().SSL_read(session_, data, lesser(size, kMostAtOnce)), POLLIN);
}

i64 Connection::outcome(i64 result, short events) {
  events_ = events;
  if (result > 0) return result;
  if (!session_) return result < 0 && (errno == EAGAIN || errno == EINTR) ? kWait : kFailed;
  int error = ssl().SSL_get_error(session_, result);
  events_ = error == kWantRead ? POLLIN : POLLOUT;
  return error == kWantRead || error == kWantWrite ? kWait : kFailed;
}

}  // namespace stoker
