// Makes many HTTP/1.1 GET requests at once on one thread. It accepts only the plainest answer to each, and never
// retries or explains: Python asks again for whatever is left.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <poll.h>

#include <algorithm>
#include <charconv>
#include <deque>
#include <string_view>

#include "bindings/kernel.h"
#include "engine/transfer.h"
#include "storage/connection.h"

namespace stoker {
namespace {

using Clock = std::chrono::steady_clock;

constexpr i64 kMostHeadBytes = 8192, kMostBodyBytes = i64(1) << 40;
constexpr int kStopCheckMilliseconds = 50;

struct HttpJob {
  i64 offset, size;  // of the range that the request asks for; a size of -1 stands for everything
  Address data;      // stays null unless all went well
};

struct Origin {
  std::string host;
  i32 port;
  std::vector<std::string> addresses;
};

// The number that follows `name` in a head, or -1.
i64 number_after(std::string_view head, std::string_view name) {
  size_t place = head.find(name);
  i64 value = -1;
  if (place != head.npos) std::from_chars(head.data() + place + name.size(), head.data() + head.size(), value);
  return value;
}

// One request and its answer.
struct Exchange {
  HttpJob* job;
  std::string request;
  std::unique_ptr<Connection> connection;
  bool is_reused = false, is_reusable = false;
  size_t attempts = 0, sent = 0;
  Clock::time_point last_heard;
  char head[kMostHeadBytes];
  i64 head_size = 0;
  u8* body = nullptr;
  i64 body_size = 0, received = 0;

  // Goes as far as it can. Gives kWait, kFailed, or 0 when it is complete.
  i64 advance(Arena& arena) {
    while (sent < request.size()) {
      i64 count = connection->send(request.data() + sent, request.size() - sent);
      if (count < 0) return count;
      sent += count;
    }
    while (!body) {
      i64 count = connection->receive(head + head_size, kMostHeadBytes - head_size);
      if (count < 0) return count;
      head_size += count;
      size_t end = std::string_view(head, head_size).find("\r\n\r\n");
      if (end == std::string_view::npos ? head_size == kMostHeadBytes : !start_body(end + 4, arena))
        return Connection::kFailed;
    }
    while (received < body_size) {
      i64 count = connection->receive(body + received, body_size - received);
      if (count < 0) return count;
      received += count;
    }
    job->data = Address(body), job->size = body_size;
    return 0;
  }

  bool start_body(i64 end, Arena& arena) {
    std::transform(head, head + end, head, [](char c) { return c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c; });
    std::string_view text(head, end);
    auto has = [&](std::string_view part) { return text.find(part) != text.npos; };
    body_size = number_after(text, "\r\ncontent-length: "), received = head_size - end;
    if (text.substr(0, 7) != "http/1." || has("\r\ntransfer-encoding:")) return false;
    if (text.substr(8, 4) != (job->size < 0 ? " 200" : " 206")) return false;
    if (body_size < received || body_size > kMostBodyBytes) return false;
    if (job->size >= 0 && (body_size != job->size || number_after(text, "\r\ncontent-range: bytes ") != job->offset))
      return false;
    is_reusable = text[7] == '1' && !has("\r\nconnection: close");
    body = arena.take(body_size + 1, 1);
    if (body) memcpy(body, head + end, received);
    return body;
  }
};

class HttpClient {
 public:
  HttpClient(const TlsContext* tls, i64 most_idle) : tls_(tls), most_idle_(most_idle) {}

  // Gives up on a request that hears nothing for `stall` seconds, and on all of them once `stop` opens.
  void get(const Origin& origin, const std::vector<std::string>& requests, Span<HttpJob> jobs, Arena& arena,
           double stall, Latch& stop) {
    std::vector<Exchange> exchanges(jobs.size);
    std::vector<pollfd> waits(jobs.size, {-1, 0, 0});
    for (i64 i = 0; i < jobs.size; i++) {
      exchanges[i].job = &jobs[i], exchanges[i].request = requests[i];
      exchanges[i].connection = take_idle(origin);
      exchanges[i].is_reused = bool(exchanges[i].connection);
      waits[i] = advance(exchanges[i], origin, arena);
    }
    auto is_waiting = [](const pollfd& wait) { return wait.fd >= 0; };
    while (std::any_of(waits.begin(), waits.end(), is_waiting) && !stop.is_open()) {
      Clock::time_point now = Clock::now();
      if (poll(waits.data(), waits.size(), kStopCheckMilliseconds) < 0 && errno != EINTR) return;
      for (i64 i = 0; i < jobs.size; i++) {
        if (!is_waiting(waits[i])) continue;
        if (waits[i].revents) {
          waits[i] = advance(exchanges[i], origin, arena);
        } else if (std::chrono::duration<double>(now - exchanges[i].last_heard).count() > stall) {
          waits[i].fd = -1;
        }
      }
    }
  }

 private:
  struct Idle {
    std::string host;
    std::unique_ptr<Connection> connection;
  };

  // Gives what to wait for, which is nothing once the exchange is over.
  pollfd advance(Exchange& exchange, const Origin& origin, Arena& arena) {
    exchange.last_heard = Clock::now();
    for (;;) {
      if (!exchange.connection) {
        // Requests spread over the host's addresses, and move on from one that does not work.
        size_t choice = (Address(exchange.job) / sizeof(HttpJob) + exchange.attempts++) % origin.addresses.size();
        exchange.connection = std::make_unique<Connection>(origin.host, origin.addresses[choice], origin.port, tls_);
      }
      i64 outcome = exchange.advance(arena);
      if (outcome == Connection::kWait) return {exchange.connection->descriptor(), exchange.connection->events(), 0};
      if (outcome == 0 && exchange.is_reusable) keep_idle(origin, std::move(exchange.connection));
      exchange.connection.reset();
      // A server may have closed a connection while it was idle.
      bool was_stale = exchange.is_reused && !exchange.head_size;
      if (!was_stale && (exchange.sent || exchange.attempts >= origin.addresses.size())) return {-1, 0, 0};
      exchange.is_reused = false, exchange.sent = 0;
    }
  }

  std::unique_ptr<Connection> take_idle(const Origin& origin) {
    std::lock_guard lock(mutex_);
    auto found = std::find_if(idle_.begin(), idle_.end(), [&](const Idle& idle) { return idle.host == origin.host; });
    if (found == idle_.end()) return nullptr;
    std::unique_ptr<Connection> connection = std::move(found->connection);
    idle_.erase(found);
    return connection;
  }

  void keep_idle(const Origin& origin, std::unique_ptr<Connection> connection) {
    std::lock_guard lock(mutex_);
    idle_.push_front({origin.host, std::move(connection)});
    if (i64(idle_.size()) > most_idle_) idle_.pop_back();
  }

  const TlsContext* tls_;
  i64 most_idle_;
  std::mutex mutex_;
  std::deque<Idle> idle_;  // the newest first; all have the same port
};

}  // namespace

STOKER_TABLE(HTTP_JOB, HttpJob, offset, size, data);

STOKER_BINDINGS(module) {
  nb::class_<TlsContext>(module, "TlsContext").def(nb::init<bool, const std::string&, const std::string&>());
  nb::class_<HttpClient>(module, "HttpClient")
      .def(nb::init<const TlsContext*, i64>(), nb::arg("tls").none(), nb::arg("most_idle"), nb::keep_alive<1, 2>())
      .def("get", [](HttpClient& client, std::string host, i32 port, std::vector<std::string> addresses,
                     std::vector<std::string> requests, nb::handle jobs, Arena& arena, double stall, Latch& stop) {
        Span<HttpJob> span = table<HttpJob>(jobs, requests.size());
        nb::gil_scoped_release release;
        if (!addresses.empty()) client.get({host, port, addresses}, requests, span, arena, stall, stop);
      });
}

}  // namespace stoker
