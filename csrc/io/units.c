#include "io/units.h"

#include "nn/elementwise.h"

#include <udunits2.h>

Status units_convert(const Tensor *values, const char *from, const char *to, Tensor *out) {
  static ut_system *system;
  ut_set_error_message_handler(ut_ignore);
  if (!system) system = ut_read_xml(NULL);
  if (!system)
    return FAIL(STATUS_OUTSIDE, "cannot read the database of UDUNITS-2; install it, or set UDUNITS2_XML_PATH");
  TRY(tensor_convert(values, FLOAT64, out));
  ut_unit *source = ut_parse(system, from, UT_UTF8), *target = ut_parse(system, to, UT_UTF8);
  cv_converter *converter = source && target ? ut_get_converter(source, target) : NULL;
  const bool converted = converter != NULL;
  if (converted) cv_convert_doubles(converter, out->data, tensor_count(out), out->data);
  cv_free(converter);
  ut_free(source);
  ut_free(target);
  return converted ? STATUS_OK : FAIL(STATUS_OUTSIDE, "cannot convert the units '%s' to '%s'", from, to);
}
