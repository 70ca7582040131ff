#include "data/number.h"

#include <ctype.h>
#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

#define DIGITS "0123456789"
#define MINUS_SIGN "\u2212"

enum { LONGEST_NUMBER = 128 };

static locale_t c_locale;

static void create_locale(void) {
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

bool take_number(const char **text, double *value) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_locale);
    locale_t previous = uselocale(c_locale);
    char *end;
    *value = strtod(*text, &end);
    uselocale(previous);
    bool found = end != *text;
    *text = end;
    return found;
}

/* The length of the mark before a group of exactly three digits; 0 if there is none. */
static size_t group_mark_length(const char *text, char other_mark) {
    const char *const marks[] = {(char[]){other_mark, 0}, "'", " ", "\u00a0", "\u202f", "\u2019"};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++) {
        size_t length = strlen(marks[i]);
        if (strncmp(text, marks[i], length) == 0 && strspn(text + length, DIGITS) == 3)
            return length;
    }
    return 0;
}

/* Rewrites the cell in C's form, and reads that. */
static bool marked_number(const char *cell, char mark, char other_mark, double *value) {
    char plain[LONGEST_NUMBER], *to = plain;
    if (strlen(cell) >= sizeof plain) return false;
    if (strncmp(cell, MINUS_SIGN, strlen(MINUS_SIGN)) == 0) {
        *to++ = '-';
        cell += strlen(MINUS_SIGN);
    } else if (*cell == '-' || *cell == '+') {
        *to++ = *cell++;
    }
    size_t digits = strspn(cell, DIGITS), skip = 0;
    bool may_group = digits >= 1 && digits <= 3 && *cell != '0';
    do {
        memcpy(to, cell + skip, digits);
        to += digits;
        cell += skip + digits;
        digits = 3;
    } while (may_group && *cell != mark && *cell && (skip = group_mark_length(cell, other_mark)));
    for (; *cell; cell++) {
        if (*cell == other_mark || tolower((unsigned char)*cell) == 'x') return false;
        *to++ = (char)(*cell == mark ? '.' : *cell);
    }
    *to = '\0';
    const char *rest = plain;
    return take_number(&rest, value) && *rest == '\0';
}

bool cell_number(const char *cell, TareDecimal decimal, double *value) {
    if (strcasecmp(cell, "true") == 0 || strcasecmp(cell, "false") == 0) {
        *value = strlen(cell) == strlen("true");
        return true;
    }
    if (decimal == TARE_DECIMAL_COMMA) return marked_number(cell, ',', '.', value);
    bool has_point = marked_number(cell, '.', ',', value);
    if (decimal == TARE_DECIMAL_POINT || !strpbrk(cell, ".,")) return has_point;
    double other;
    if (!marked_number(cell, ',', '.', &other)) return has_point;
    *value = other;
    return !has_point;
}
