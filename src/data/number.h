/* Numbers in text, whatever locale the host program has set. */
#ifndef DATA_NUMBER_H
#define DATA_NUMBER_H

#include "tare/samples.h"

/* Reads a number in C's form, and moves past it. */
bool take_number(const char **text, double *value);

/* Whether the whole cell is a number with this decimal mark, as spreadsheets write them. With
 * TARE_DECIMAL_AUTO it must mean the same under either mark, or be a number under one only. */
bool cell_number(const char *cell, TareDecimal decimal, double *value);

#endif
