#pragma once

#include "io/classic_layout.h"

// Reads all records of a variable into `out`, in the processor's byte order. Variables with one number a record
// lie scattered through the whole file, so the first pass for one of them keeps them all.
Status classic_records_read(int descriptor, const ClassicLayout *layout, const ClassicVariable *variable, void *out);
