#include "io/download.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { CONNECT_SECONDS = 20, STALLED_SECONDS = 60, MOST_REDIRECTIONS = 10, TURN_MILLISECONDS = 100 };

static const curl_off_t largest_file = (curl_off_t)8 << 30;

static const char *variable(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

// libcurl reads the proxy variables itself, but leaves those for certificates to its programs.
static void trust_named_certificates(CURL *transfer) {
  const char *bundle = variable("CURL_CA_BUNDLE"), *folder = variable("SSL_CERT_DIR");
  if (!bundle) bundle = variable("REQUESTS_CA_BUNDLE");
  if (!bundle) bundle = variable("SSL_CERT_FILE");
  if (bundle) curl_easy_setopt(transfer, CURLOPT_CAINFO, bundle);
  if (folder) curl_easy_setopt(transfer, CURLOPT_CAPATH, folder);
}

Status download_begin(Download *download, const char *url, const char *path) {
  download->file = fopen(path, "wbe");
  if (!download->file) return FAIL(STATUS_OUTSIDE, "cannot write the file: %s", strerror(errno));
  CURL *transfer = download->transfer = curl_easy_init();
  download->driver = transfer ? curl_multi_init() : NULL;
  if (!download->driver) return FAIL(STATUS_NO_MEMORY, "out of memory for a download");
  curl_easy_setopt(transfer, CURLOPT_URL, url);
  curl_easy_setopt(transfer, CURLOPT_PROTOCOLS_STR, "https,http,file");
  curl_easy_setopt(transfer, CURLOPT_REDIR_PROTOCOLS_STR, strncasecmp(url, "http:", 5) == 0 ? "https,http" : "https");
  curl_easy_setopt(transfer, CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(transfer, CURLOPT_MAXREDIRS, (long)MOST_REDIRECTIONS);
  curl_easy_setopt(transfer, CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(transfer, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
  curl_easy_setopt(transfer, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(transfer, CURLOPT_LOW_SPEED_TIME, (long)STALLED_SECONDS);
  curl_easy_setopt(transfer, CURLOPT_MAXFILESIZE_LARGE, largest_file);
  curl_easy_setopt(transfer, CURLOPT_USERAGENT, "nephos");
  curl_easy_setopt(transfer, CURLOPT_WRITEDATA, download->file);
  curl_easy_setopt(transfer, CURLOPT_ERRORBUFFER, download->error);
  trust_named_certificates(transfer);
  const CURLMcode added = curl_multi_add_handle(download->driver, transfer);
  return added == CURLM_OK ? STATUS_OK : FAIL(STATUS_OUTSIDE, "%s", curl_multi_strerror(added));
}

Status download_advance(Download *download) {
  int running = 0, queued = 0;
  CURLMcode code = curl_multi_poll(download->driver, NULL, 0, TURN_MILLISECONDS, NULL);
  if (code == CURLM_OK) code = curl_multi_perform(download->driver, &running);
  if (code != CURLM_OK) return FAIL(STATUS_OUTSIDE, "%s", curl_multi_strerror(code));
  if (fflush(download->file) != 0 || ferror(download->file))
    return FAIL(STATUS_OUTSIDE, "cannot write the file: %s", strerror(errno));
  curl_off_t received = 0, expected = -1;
  curl_easy_getinfo(download->transfer, CURLINFO_SIZE_DOWNLOAD_T, &received);
  curl_easy_getinfo(download->transfer, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &expected);
  download->received = received;
  download->expected = expected;
  // libcurl applies its own limit only to a size that is announced.
  if (received > largest_file) return FAIL(STATUS_OUTSIDE, "%s", curl_easy_strerror(CURLE_FILESIZE_EXCEEDED));
  const CURLMsg *ending = curl_multi_info_read(download->driver, &queued);
  if (!ending) return STATUS_OK;
  download->complete = ending->data.result == CURLE_OK;
  if (download->complete) return STATUS_OK;
  return FAIL(STATUS_OUTSIDE, "%s", *download->error ? download->error : curl_easy_strerror(ending->data.result));
}

const char *download_header(const Download *download, int response, const char *name) {
  struct curl_header *header = NULL;
  return curl_easy_header(download->transfer, name, 0, CURLH_HEADER, response, &header) == CURLHE_OK ? header->value
                                                                                                     : NULL;
}

long download_redirections(const Download *download) {
  long count = 0;
  curl_easy_getinfo(download->transfer, CURLINFO_REDIRECT_COUNT, &count);
  return count;
}

void download_end(Download *download) {
  if (download->driver) curl_multi_remove_handle(download->driver, download->transfer);
  curl_easy_cleanup(download->transfer);
  curl_multi_cleanup(download->driver);
  if (download->file) fclose(download->file);
  *download = (Download){0};
}
