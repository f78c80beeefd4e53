#include "io/netcdf_file.h"

#include "nn/elementwise.h"

#include <netcdf.h>
#include <netcdf_meta.h>
#include <sys/stat.h>

// Four times a month of 5-second profiles with 1,024 gates.
static const int64_t most_values = INT64_C(1) << 31;

static Status checked(int result, const char *what) {
  return result == NC_NOERR ? STATUS_OK : FAIL(STATUS_OUTSIDE, "%s (%s)", what, nc_strerror(result));
}

static Status find_variable(int file, const char *name, int *id) {
  *id = NC_GLOBAL;
  return name ? checked(nc_inq_varid(file, name, id), name) : STATUS_OK;
}

static Status variable_shape(int file, int id, int *rank, int64_t *size) {
  int dimensions[NC_MAX_VAR_DIMS];
  TRY(checked(nc_inq_varndims(file, id, rank), "damaged variable"));
  if (*rank > MAX_RANK) return FAIL(STATUS_OUTSIDE, "a variable has more than %d dimensions", MAX_RANK);
  TRY(checked(nc_inq_vardimid(file, id, dimensions), "damaged variable"));
  for (int axis = 0; axis < *rank; axis++) {
    size_t length = 0;
    TRY(checked(nc_inq_dimlen(file, dimensions[axis], &length), "damaged dimension"));
    size[axis] = (int64_t)length;
  }
  return shape_check(*rank, size) == STATUS_OK ? STATUS_OK : STATUS_OUTSIDE;
}

static int64_t padded(size_t bytes) {
  return ceil_div((int64_t)bytes, 4) * 4;
}

static size_t type_size(int file, nc_type type) {
  size_t size = 0;
  nc_inq_type(file, type, NULL, &size);
  return size;
}

// The header's share of a list of attributes, by the classic format's grammar.
static int64_t attribute_bytes(int file, int id) {
  int count = 0;
  int64_t bytes = 8;
  nc_inq_varnatts(file, id, &count);
  for (int i = 0; i < count; i++) {
    char name[NC_MAX_NAME + 1] = "";
    nc_type type = NC_BYTE;
    size_t length = 0;
    nc_inq_attname(file, id, i, name);
    nc_inq_att(file, id, name, &type, &length);
    bytes += 12 + padded(strlen(name)) + padded(length * type_size(file, type));
  }
  return bytes;
}

// The library reads what is missing from a cut-off classic file as zeros, and says nothing.
static Status check_classic_length(int file, const char *path) {
  int dimensions = 0, variables = 0, record_dimension = -1, record_variables = 0;
  TRY(checked(nc_inq(file, &dimensions, &variables, NULL, &record_dimension), "damaged header"));
  char name[NC_MAX_NAME + 1] = "";
  double least = 24 + (double)attribute_bytes(file, NC_GLOBAL), record_padding = 0;
  for (int id = 0; id < dimensions; id++) {
    nc_inq_dimname(file, id, name);
    least += 8 + (double)padded(strlen(name));
  }
  for (int id = 0; id < variables; id++) {
    int rank = 0, axes[NC_MAX_VAR_DIMS];
    int64_t size[MAX_RANK];
    nc_type type = NC_BYTE;
    TRY(variable_shape(file, id, &rank, size));
    TRY(checked(nc_inq_var(file, id, name, &type, NULL, axes, NULL), "damaged header"));
    least += (double)(20 + padded(strlen(name)) + 4L * rank + attribute_bytes(file, id));
    least += (double)shape_count(rank, size) * (double)type_size(file, type);
    if (rank == 0 || axes[0] != record_dimension || size[0] == 0) continue;
    const size_t record = shape_count(rank - 1, size + 1) * type_size(file, type);
    record_padding += (double)(size[0] - 1) * (double)(padded(record) - (int64_t)record);
    record_variables++;
  }
  if (record_variables > 1) least += record_padding;
  struct stat facts;
  if (stat(path, &facts) == 0 && (double)facts.st_size < least)
    return FAIL(STATUS_OUTSIDE, "the netCDF file is cut off: it has %ld bytes, and its header needs %.0f",
                (long)facts.st_size, least);
  return STATUS_OK;
}

Status netcdf_open(const char *path, bool creating, int *file) {
  REQUIRE(path[0] == '/', "a netCDF path must be absolute, not '%s'", path);
  if (creating) return checked(nc_create(path, NC_NETCDF4, file), "cannot create a netCDF file");
  const int opened = nc_open(path, NC_NOWRITE, file);
  if (opened == NC_ENOTNC) return FAIL(STATUS_OUTSIDE, "not a netCDF file");
  TRY(checked(opened, "the netCDF file is damaged or cut off"));
  int format = 0;
  nc_inq_format(*file, &format);
  const Status status = format == NC_FORMAT_NETCDF4 || format == NC_FORMAT_NETCDF4_CLASSIC
                            ? STATUS_OK
                            : check_classic_length(*file, path);
  if (status != STATUS_OK) nc_close(*file);
  return status;
}

Status netcdf_close(int file) {
  return checked(nc_close(file), "cannot finish the file");
}

Status netcdf_list(int file, const char *variable, NameVisitor *visit, void *context) {
  char name[NC_MAX_NAME + 1];
  int id = 0, count = 0, dimensions[NC_MAX_VAR_DIMS];
  TRY(find_variable(file, variable, &id));
  TRY(checked(variable ? nc_inq_var(file, id, NULL, NULL, &count, dimensions, NULL) : nc_inq_nvars(file, &count),
              "damaged header"));
  for (int i = 0; i < count; i++) {
    TRY(checked(variable ? nc_inq_dimname(file, dimensions[i], name) : nc_inq_varname(file, i, name),
                "damaged header"));
    visit(context, name, variable ? "dimension" : "variable");
  }
  TRY(checked(nc_inq_varnatts(file, id, &count), "damaged attributes"));
  for (int i = 0; i < count; i++) {
    TRY(checked(nc_inq_attname(file, id, i, name), "damaged attributes"));
    visit(context, name, "attribute");
  }
  return STATUS_OK;
}

static const nc_type stored_types[DTYPE_COUNT] = {
    [UINT8] = NC_UBYTE, [INT8] = NC_BYTE,   [UINT16] = NC_USHORT, [INT16] = NC_SHORT,
    [INT32] = NC_INT,   [INT64] = NC_INT64, [FLOAT32] = NC_FLOAT, [FLOAT64] = NC_DOUBLE};

static Status read_text_attribute(int file, int id, const char *name, nc_type type, int64_t length, Tensor *out) {
  TEMPORARY(buffer);
  TRY(tensor_create(&buffer, host_device(), UINT8, SIZES(length + 1, type == NC_CHAR ? 1 : sizeof(char *))));
  memset(buffer.data, 0, tensor_count(&buffer));
  TRY(checked(nc_get_att(file, id, name, buffer.data), name));
  if (type == NC_CHAR) return value_from_strings((char *[]){buffer.data}, 1, out);
  const Status status = value_from_strings(buffer.data, length, out);
  nc_free_string(length, buffer.data);
  return status;
}

Status netcdf_read(int file, const char *variable, const char *attribute, Tensor *out, ValueKind *kind) {
  int id = 0, rank = 0;
  int64_t size[MAX_RANK] = {0};
  nc_type type = NC_NAT;
  const char *name = attribute ? attribute : variable;
  REQUIRE(name, "name a variable or an attribute to read");
  TRY(find_variable(file, variable, &id));
  if (attribute) {
    size_t length = 0;
    TRY(checked(nc_inq_att(file, id, attribute, &type, &length), name));
    size[0] = (int64_t)length;
    rank = length != 1;
  } else {
    TRY(checked(nc_inq_vartype(file, id, &type), name));
    TRY(variable_shape(file, id, &rank, size));
  }
  if (shape_count(rank, size) > most_values)
    return FAIL(STATUS_OUTSIDE, "%s is %s, over the limit of 2^31 values", name, shape_text(rank, size).text);
  *kind = type == NC_CHAR || rank == 0 ? VALUE_STRING : VALUE_STRINGS;
  if (attribute && (type == NC_CHAR || type == NC_STRING))
    return read_text_attribute(file, id, name, type, size[0], out);

  DType dtype = UINT8;
  while (dtype < DTYPE_COUNT && stored_types[dtype] != type) dtype++;
  const bool widened = type == NC_UINT || type == NC_UINT64;
  *kind = dtype < DTYPE_COUNT || widened ? VALUE_NUMBERS : VALUE_OTHER;
  if (*kind == VALUE_OTHER) return STATUS_OK;
  TRY(tensor_create(out, host_device(), widened ? FLOAT64 : dtype, rank, size));
  if (widened)
    return checked(attribute ? nc_get_att_double(file, id, name, out->data) : nc_get_var_double(file, id, out->data),
                   name);
  return checked(attribute ? nc_get_att(file, id, name, out->data) : nc_get_var(file, id, out->data), name);
}

static DType storable(DType dtype) {
  return dtype == BOOL ? UINT8 : dtype == BFLOAT16 ? FLOAT32 : dtype;
}

Status netcdf_write_variable(int file, const char *name, const char *const *dimensions, const Tensor *values,
                             const Tensor *fill) {
  int id = 0, axes[MAX_RANK];
  for (int axis = 0; axis < values->rank; axis++) {
    size_t length = values->size[axis];
    if (nc_inq_dimid(file, dimensions[axis], &axes[axis]) == NC_NOERR)
      nc_inq_dimlen(file, axes[axis], &length);
    else
      TRY(checked(nc_def_dim(file, dimensions[axis], length, &axes[axis]), dimensions[axis]));
    REQUIRE((int64_t)length == values->size[axis], "%s is %s, but the dimension %s has the length %zu", name,
            SHAPE_OF(values), dimensions[axis], length);
  }
  TEMPORARY(dense);
  TRY(tensor_dense(values, storable(values->dtype), &dense));
  TRY(checked(nc_def_var(file, name, stored_types[dense.dtype], values->rank, axes, &id), name));
  if (values->rank > 0) TRY(checked(nc_def_var_deflate(file, id, true, true, 1), name));
  if (fill) {
    TEMPORARY(value);
    REQUIRE(tensor_count(fill) == 1, "the fill value of %s must be one number", name);
    TRY(tensor_dense(fill, dense.dtype, &value));
    TRY(checked(nc_def_var_fill(file, id, NC_FILL, value.data), name));
  }
  return checked(nc_put_var(file, id, dense.data), name);
}

Status netcdf_write_attribute(int file, const char *variable, const char *name, const Tensor *value, ValueKind kind) {
  int id = 0;
  TEMPORARY(dense);
  TRY(find_variable(file, variable, &id));
  TRY(tensor_dense(value, storable(value->dtype), &dense));
  REQUIRE(kind != VALUE_STRINGS, "the netCDF attribute %s cannot be a list of strings", name);
  if (kind == VALUE_STRING)
    return checked(nc_put_att_text(file, id, name, strnlen(dense.data, tensor_count(&dense)), dense.data), name);
  return checked(nc_put_att(file, id, name, stored_types[dense.dtype], tensor_count(&dense), dense.data), name);
}

const char *netcdf_version(void) {
  return NC_VERSION;
}
