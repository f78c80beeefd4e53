// HDF5 groups, datasets and attributes as tensors and text. Messages give the cause, and callers add the file's name.
#pragma once

#include "io/value.h"

typedef int64_t Hdf5File;

// A dataset or, when `attribute` is not NULL, an attribute of the group or dataset at `path`.
typedef struct {
  Hdf5File file;
  const char *path, *attribute;
} Hdf5Place;

Status hdf5_open(const char *path, bool creating, Hdf5File *file);
Status hdf5_close(Hdf5File file);

// Visits a group's "group", "dataset" and "attribute" names. Links, which could lead to other files, are passed over.
Status hdf5_list(Hdf5File file, const char *path, NameVisitor *visit, void *context);

// With a `count` of 0 or more, reads only so many entries of a dataset's first dimension, from `first`.
Status hdf5_read(Hdf5Place place, int64_t first, int64_t count, Tensor *out, ValueKind *kind);

Status hdf5_create_group(Hdf5File file, const char *path);
Status hdf5_write(Hdf5Place place, const Tensor *value, ValueKind kind);

// These fill a dataset whose first dimension has `total` entries, in order: entry 0 creates it.
Status hdf5_write_rows(Hdf5Place place, const Tensor *rows, int64_t first, int64_t total);

typedef struct {
  DType dtype;
  int rank;
  int64_t size[MAX_RANK]; // the dataset's
} Hdf5Layout;

// Writes one entry, which `chunk_compress` has made, and gives its address in the file.
Status hdf5_write_chunk(Hdf5Place place, const Hdf5Layout *layout, int64_t entry, const char *bytes, size_t count,
                        int64_t *address);

const char *hdf5_version(void);
