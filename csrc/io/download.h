// One file fetched by libcurl, in short turns, so that the caller can show progress or give up between them.
#pragma once

#include "core/status.h"

#include <curl/curl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

// It starts zeroed, must not move, and needs `download_end` whatever the status.
typedef struct {
  CURLM *driver;
  CURL *transfer;
  FILE *file;
  char error[CURL_ERROR_SIZE];
  int64_t received, expected; // bytes; -1 while the size is unknown
  bool complete;
} Download;

Status download_begin(Download *download, const char *url, const char *path);

// Works for about a tenth of a second.
Status download_advance(Download *download);

// A header of response number `response`, counted from 0 through the redirections; NULL if there is none.
const char *download_header(const Download *download, int response, const char *name);
long download_redirections(const Download *download);

void download_end(Download *download);
