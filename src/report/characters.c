#include "report/characters.h"

#include "base/numbers.h"
#include "tare/report.h"

#include <stdio.h>
#include <string.h>

static bool within(uint32_t point, uint32_t first, uint32_t last) {
    return point >= first && point <= last;
}

/* The bytes of the first character, or 0 if they are not UTF-8. */
static size_t decode(const char *string, uint32_t *point) {
    static const uint32_t least_of_size[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)string;
    *point = bytes[0];
    if (*point < 0x80) return 1;
    if (!within(*point, 0xc0, 0xf7)) return 0;
    size_t size = 2U + (*point >= 0xe0) + (*point >= 0xf0);
    *point &= 0x7fU >> size;
    for (size_t i = 1; i < size; i++) {
        if (!within(bytes[i], 0x80, 0xbf)) return 0;
        *point = *point << 6 | (bytes[i] & 0x3fU);
    }
    bool valid = within(*point, least_of_size[size], 0x10ffff) && !within(*point, 0xd800, 0xdfff);
    return valid ? size : 0;
}

/* C0, C1, the line separators, and the marks that reorder text. */
static bool is_control(uint32_t point) {
    return point < 0x20 || within(point, 0x7f, 0x9f) || within(point, 0x2028, 0x202e) ||
           within(point, 0x2066, 0x2069);
}

/* wcwidth would need a locale, which is the application's to set. */
static size_t columns_of(uint32_t point) {
    if (within(point, 0x300, 0x36f)) return 0;
    bool wide = within(point, 0x1100, 0x115f) || within(point, 0x2e80, 0xd7a3) ||
                within(point, 0xf900, 0xfaff) || within(point, 0xff00, 0xff60) || point >= 0x1f300;
    return wide ? 2 : 1;
}

static bool is_plain(char byte) {
    return byte >= ' ' && byte <= '~';
}

/* Eight bytes at a time: a byte's top bit is set if it is under ' ', or over '~'. */
static size_t plain_prefix(const char *string, size_t size) {
    const uint64_t ones = UINT64_MAX / UINT8_MAX;
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, string + at, sizeof word);
        if (((word - ones * ' ') | (word + ones) | word) & ones * 0x80) break;
    }
    while (at < size && is_plain(string[at]))
        at++;
    return at;
}

size_t plain_size(const char *string) {
    return plain_prefix(string, strlen(string));
}

size_t printable_size(const char *string) {
    if (is_plain(*string)) return 1;
    uint32_t point = 0;
    size_t size = decode(string, &point);
    return is_control(point) ? 0 : size;
}

static size_t advance(const char *string, size_t size, size_t most_columns, size_t *columns) {
    size_t at = plain_prefix(string, MIN(size, most_columns));
    for (*columns = at; at < size;) {
        uint32_t point = 0;
        size_t bytes = decode(string + at, &point);
        if (*columns + columns_of(point) > most_columns) break;
        *columns += columns_of(point);
        at += bytes ? bytes : 1;
    }
    return at;
}

size_t display_width(const char *string, size_t size) {
    size_t columns = 0;
    advance(string, size, SIZE_MAX, &columns);
    return columns;
}

size_t fitting_size(const char *string, size_t size, size_t width) {
    size_t columns = 0;
    return advance(string, size, width, &columns);
}

const char *tare_printable(const char *message, char *buffer, size_t size) {
    size_t used = 0;
    while (*message) {
        size_t bytes = *message == '\n' ? 1 : printable_size(message);
        if (used + (bytes ? bytes : ESCAPE_SIZE) >= size) break;
        if (bytes) {
            memcpy(buffer + used, message, bytes);
            used += bytes;
            message += bytes;
        } else {
            (void)snprintf(buffer + used, size - used, "\\x%02x", (unsigned char)*message++);
            used += ESCAPE_SIZE;
        }
    }
    if (size) buffer[used] = '\0';
    return buffer;
}
