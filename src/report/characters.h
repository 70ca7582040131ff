/* UTF-8 as a terminal sees it. */
#ifndef REPORT_CHARACTERS_H
#define REPORT_CHARACTERS_H

#include <stddef.h>

enum { ESCAPE_SIZE = sizeof "\\xNN" - 1 };

/* The bytes of the first character; 0 at the end, or if it is invalid or controls the display. */
size_t printable_size(const char *string);

/* The bytes of the longest start that is printable ASCII. */
size_t plain_size(const char *string);

/* The columns that the first `size` bytes of a printable string fill. */
size_t display_width(const char *string, size_t size);

/* The bytes of the longest start of a printable string that fits in `width` columns. */
size_t fitting_size(const char *string, size_t size, size_t width);

#endif
