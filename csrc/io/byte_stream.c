#include "io/byte_stream.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

// A piece stays in the processor's cache while it is decoded. The first is short, for callers that only take a look.
enum { FIRST_PIECE = 4 << 10, PIECE = 128 << 10 };

// Real profiles are mostly noise, and shrink about threefold.
enum { SUSPECT_MEGABYTES = 200, SUSPECT_RATIO = 25, MOST_MEGABYTES = 4096 };

static Status check_expansion(gzFile file, int64_t bytes) {
  if (gzdirect(file)) return STATUS_OK;
  if (bytes >> 20 >= MOST_MEGABYTES) return FAIL(STATUS_OUTSIDE, "it expands to over %d MB", MOST_MEGABYTES);
  if (bytes >> 20 >= SUSPECT_MEGABYTES && bytes / SUSPECT_RATIO > gzoffset(file))
    return FAIL(STATUS_OUTSIDE, "it expands to over %d MB and over %d times its size, which no measurements do",
                SUSPECT_MEGABYTES, SUSPECT_RATIO);
  return STATUS_OK;
}

static Status visit_pieces(gzFile file, char *piece, ByteVisitor *visit, void *context, bool *broken) {
  bool enough = false;
  for (int64_t bytes = 0; !enough;) {
    const int count = gzread(file, piece, bytes ? PIECE : FIRST_PIECE);
    if (count <= 0) break;
    bytes += count;
    TRY(check_expansion(file, bytes));
    TRY(visit(context, piece, count, &enough));
  }
  int fault = Z_OK;
  gzerror(file, &fault);
  *broken = fault != Z_OK;
  return fault == Z_ERRNO ? FAIL(STATUS_OUTSIDE, "%s", strerror(errno)) : STATUS_OK;
}

Status byte_stream_visit(const char *path, ByteVisitor *visit, void *context, bool *broken) {
  gzFile file = gzopen(path, "rbe");
  if (!file) return FAIL(STATUS_OUTSIDE, "%s", strerror(errno));
  char *piece = malloc(PIECE);
  const Status status =
      piece ? visit_pieces(file, piece, visit, context, broken) : FAIL(STATUS_NO_MEMORY, "out of memory");
  free(piece);
  gzclose(file);
  return status;
}

static Status cannot_expand(void) {
  return FAIL(STATUS_OUTSIDE, "cannot expand it into a temporary file (%s); set TMPDIR", strerror(errno));
}

static Status write_piece(void *file, const char *bytes, int64_t count, bool *enough) {
  (void)enough;
  return fwrite(bytes, count, 1, file) == 1 ? STATUS_OK : cannot_expand();
}

Status byte_stream_expand(const char *path, char *name) {
  const int descriptor = mkstemp(name);
  if (descriptor < 0) return cannot_expand();
  FILE *file = fdopen(descriptor, "wb");
  bool broken = false;
  Status status = file ? byte_stream_visit(path, write_piece, file, &broken) : cannot_expand();
  if ((file ? fclose(file) : close(descriptor)) != 0 && status == STATUS_OK) status = cannot_expand();
  if (broken && status == STATUS_OK) status = FAIL(STATUS_OUTSIDE, "its gzip data is damaged or cut off");
  if (status != STATUS_OK) unlink(name);
  return status;
}
