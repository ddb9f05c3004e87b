// For http_clients.py: libcurl's multi interface with no Python, and a profiler that counts ticks with the GIL held.
#include <curl/curl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>

enum { kMostRequests = 64 };

typedef struct {
  int64_t offset, size;
  char* data;
} Job;

static size_t append(char* data, size_t one, size_t size, Job* job) {
  memcpy(job->data + job->size, data, size);
  job->size += size;
  return size;
}

// `text` holds the requests, one after another. Each job points at room for its answer. Gives how many were whole.
int get_all(const char* origin, const char* authority, char* text, Job* jobs, int count) {
  static __thread CURLM* multi;
  static __thread CURL* handles[kMostRequests];
  struct curl_slist* headers[kMostRequests] = {0};
  if (!multi) multi = curl_multi_init(), curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, (long)kMostRequests);
  for (int i = 0; i < count; i++) {
    CURL* easy = handles[i] = handles[i] ? handles[i] : curl_easy_init();
    char url[2048], *line;
    strsep(&text, " ");
    snprintf(url, sizeof url, "%s%s", origin, strsep(&text, " "));
    for (strsep(&text, "\n"); *(line = strsep(&text, "\r")); text++) headers[i] = curl_slist_append(headers[i], line);
    text++, jobs[i].size = 0;
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers[i]);
    curl_easy_setopt(easy, CURLOPT_CAINFO, authority);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, 1L << 17);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, append);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, &jobs[i]);
    curl_multi_add_handle(multi, easy);
  }
  int left, whole = 0;
  while (!curl_multi_perform(multi, &left) && left) curl_multi_poll(multi, NULL, 0, 50, NULL);
  for (CURLMsg* message; (message = curl_multi_info_read(multi, &left));) whole += !message->data.result;
  for (int i = 0; i < count; i++) curl_multi_remove_handle(multi, handles[i]), curl_slist_free_all(headers[i]);
  return whole;
}

int PyGILState_Check(void);
static _Atomic int ticks, ticks_with_gil;

static void tick(int signal) { ticks++, ticks_with_gil += PyGILState_Check(); }

void start_ticks(void) {
  sigaction(SIGPROF, &(struct sigaction){.sa_handler = tick, .sa_flags = SA_RESTART}, NULL);
  setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
}

double stop_ticks(void) {
  setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
  return (double)ticks_with_gil / ticks;
}
