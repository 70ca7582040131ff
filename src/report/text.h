/* Text that grows. A failure sticks, so that a renderer writes on and its caller checks once.
 *
 * Whatever is added comes out as valid UTF-8: invalid bytes and control characters, except for
 * text_add's newlines, are written as \xNN. */
#ifndef REPORT_TEXT_H
#define REPORT_TEXT_H

#include "base/error.h"

#include <stdarg.h>

enum { TEXT_COLUMNS = 100 };

typedef struct {
    char *data;
    size_t size, capacity;
    bool failed;
} Text;

/* Declares a text that is freed when its scope ends. */
#define SCOPED_TEXT(name) __attribute__((cleanup(text_free))) Text name = {0}

void text_free(Text *text);

/* Never NULL, and valid until the text next changes. */
const char *text_string(const Text *text);

void text_add(Text *text, const char *format, ...) PRINTF_LIKE(2);

/* Bytes that are known to be printable already. */
void text_add_clean(Text *text, const char *bytes, size_t size);

/* Writes newlines as \x0a too. */
void text_add_inline(Text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Words wrapped at TEXT_COLUMNS, then a newline. They go on from where the line stands, and each
 * line that they start is indented. A word too long for a line stays whole, so it can be copied. */
void text_add_paragraph(Text *text, size_t indent, const char *format, ...) PRINTF_LIKE(3);

/* A name in at most `width` columns, or whole for SIZE_MAX. A * stands for each part left out, so
 * the short form still works as a glob: first the later parts of a fused "a;b;c", then scopes. */
void text_add_name(Text *text, const char *name, size_t width);

/* For an element's content or a quoted attribute. */
void text_add_html(Text *text, const char *string);

/* A quoted field that no spreadsheet takes for a formula. Numbers go through text_add. */
void text_add_csv(Text *text, const char *string);

/* Until the statement ends, count_text(12500000).text is "12.5 M", and size_text(2048).text is
 * "2.05 kB". */
typedef struct {
    char text[32];
} Quantity;
Quantity count_text(double count);
Quantity size_text(double bytes);

#endif
