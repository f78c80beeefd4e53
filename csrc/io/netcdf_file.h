// The root group of a netCDF file, as tensors and text. Messages give the cause, and callers add the file's name.
#pragma once

#include "io/classic_layout.h"
#include "io/value.h"

typedef struct {
  int id; // the library's, which the functions that take an int want
  FILE *stream;
  ClassicLayout layout;
} NetcdfFile;

// A file that was read before needs no netcdf_trial.
typedef enum { NETCDF_READ, NETCDF_READ_AGAIN, NETCDF_CREATE } NetcdfMode;

// `path` must be absolute: the library would take other text for a URL. A cut-off file is refused.
Status netcdf_open(const char *path, NetcdfMode mode, NetcdfFile *file);
Status netcdf_close(const NetcdfFile *file);

Status netcdf_shape(int file, const char *variable, int *rank, int64_t *size);

// Visits the "dimension" names of a variable in order, and its "attribute" names. With no variable, visits the file's
// "variable" and "attribute" names.
Status netcdf_list(int file, const char *variable, NameVisitor *visit, void *context);

// Reads a variable's stored values or, when `attribute` is not NULL, an attribute of it or of the file.
Status netcdf_read(const NetcdfFile *source, const char *variable, const char *attribute, Tensor *out, ValueKind *kind);

typedef struct {
  const Tensor *fill; // or NULL
  bool compressed;
  bool text;           // the values are bytes, with a string along the last dimension
  int64_t part_length; // if not 0, nothing is written yet, and rows are stored in parts of this length
} NetcdfStorage;

// Defines and writes a variable, and any of its dimensions that are new.
Status netcdf_write_variable(int file, const char *name, const char *const *dimensions, const Tensor *values,
                             NetcdfStorage storage);
// Writes a vector along the last dimension, from the `rank` positions in `start`. Unwritten parts take no room.
Status netcdf_write_part(int file, const char *name, int rank, const size_t *start, const Tensor *values);
Status netcdf_write_attribute(int file, const char *variable, const char *name, const Tensor *value, ValueKind kind);

const char *netcdf_version(void);
