#include "report/text.h"

#include "base/numbers.h"
#include "report/characters.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SMALL_PIECE = 512 };

void text_free(Text *text) {
    free(text->data);
    *text = (Text){0};
}

const char *text_string(const Text *text) {
    return text->data ? text->data : "";
}

void text_add_clean(Text *text, const char *bytes, size_t size) {
    if (text->failed) return;
    if (text->size + size >= text->capacity) {
        size_t capacity = 2 * (text->size + size) + 64;
        char *grown = realloc(text->data, capacity);
        text->failed = !grown;
        if (!grown) return;
        text->data = grown;
        text->capacity = capacity;
    }
    memcpy(text->data + text->size, bytes, size);
    text->size += size;
    text->data[text->size] = '\0';
}

static void add_printable(Text *text, const char *string, bool keep_newlines) {
    for (size_t run = plain_size(string); *string; run = 0) {
        size_t size = 0;
        while ((size = keep_newlines && string[run] == '\n' ? 1 : printable_size(string + run)))
            run += size;
        text_add_clean(text, string, run);
        string += run;
        if (!*string) break;
        char escape[ESCAPE_SIZE + 1];
        (void)snprintf(escape, sizeof escape, "\\x%02x", (unsigned char)*string++);
        text_add_clean(text, escape, ESCAPE_SIZE);
    }
}

__attribute__((format(printf, 3, 0))) static void
add_formatted(Text *text, bool keep_newlines, const char *format, va_list arguments) {
    /* Tables are mostly short cells, for which an allocation costs more than the rest. */
    char small[SMALL_PIECE], *large = NULL;
    va_list copy;
    va_copy(copy, arguments);
    int size = vsnprintf(small, sizeof small, format, copy);
    va_end(copy);
    if (size < 0 || (size >= SMALL_PIECE && vasprintf(&large, format, arguments) < 0)) {
        text->failed = true;
        return;
    }
    add_printable(text, large ? large : small, keep_newlines);
    free(large);
}

void text_add(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_formatted(text, true, format, arguments);
    va_end(arguments);
}

void text_add_inline(Text *text, const char *format, va_list arguments) {
    add_formatted(text, false, format, arguments);
}

static size_t current_column(const Text *text) {
    const char *end = text_string(text) + text->size, *start = end;
    while (start > text_string(text) && start[-1] != '\n')
        start--;
    return display_width(start, (size_t)(end - start));
}

void text_add_paragraph(Text *text, size_t indent, const char *format, ...) {
    SCOPED_TEXT(words);
    va_list arguments;
    va_start(arguments, format);
    text_add_inline(&words, format, arguments);
    va_end(arguments);
    text->failed |= words.failed;

    if (current_column(text) == 0) text_add(text, "%*s", (int)indent, "");
    size_t column = current_column(text);
    for (const char *word = text_string(&words); *word;) {
        size_t gap = strspn(word, " "), size = gap + strcspn(word + gap, " ");
        if (gap > 0 && column + display_width(word, size) > TEXT_COLUMNS) {
            text_add(text, "\n%*s", (int)indent, "");
            column = indent;
            word += gap;
            size -= gap;
        }
        text_add_clean(text, word, size);
        column += display_width(word, size);
        word += size;
    }
    text_add(text, "\n");
}

/* The end of a name says what it is, so its start is what goes: whole scopes, if enough is left. */
static void add_tail(Text *text, const char *name, size_t size, size_t width) {
    size_t whole = display_width(name, size);
    if (whole > width) {
        size_t cut = fitting_size(name, size, whole - width + 1);
        if (display_width(name + cut, size - cut) >= width) cut += printable_size(name + cut);
        const char *scope = memchr(name + cut, '/', (size - cut) / 3);
        if (scope) cut = (size_t)(scope - name);
        text_add(text, "*");
        name += cut;
        size -= cut;
    }
    text_add_clean(text, name, size);
}

void text_add_name(Text *text, const char *name, size_t width) {
    SCOPED_TEXT(clean);
    size_t size = plain_size(name);
    if (name[size]) {
        add_printable(&clean, name, false);
        text->failed |= clean.failed;
        name = text_string(&clean);
        size = clean.size;
    }
    width = MAX(width, sizeof "*x;*");
    size_t first_part = strcspn(name, ";");
    if (first_part == size || display_width(name, size) <= width) {
        add_tail(text, name, size, width);
    } else {
        add_tail(text, name, first_part, width - 2);
        text_add(text, ";*");
    }
}

/* Each character of `special` is written as the replacement at its place. */
static void add_replacing(Text *text, const char *string, const char *special,
                          const char *const *replacements) {
    SCOPED_TEXT(clean);
    add_printable(&clean, string, false);
    text->failed |= clean.failed;
    for (size_t at = 0; at < clean.size; at++) {
        const char *found = strchr(special, clean.data[at]);
        const char *piece = found ? replacements[found - special] : &clean.data[at];
        text_add_clean(text, piece, found ? strlen(piece) : 1);
    }
} // NOLINT(clang-analyzer-unix.Malloc): the analyser does not see scopes end

void text_add_html(Text *text, const char *string) {
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
    add_replacing(text, string, "&<>\"'", entities);
}

void text_add_csv(Text *text, const char *string) {
    bool is_formula = strspn(string + strspn(string, " "), "=+-@") > 0;
    text_add(text, "\"%s", is_formula ? "'" : "");
    add_replacing(text, string, "\"", (const char *const[]){"\"\""});
    text_add(text, "\"");
}

static Quantity with_prefix(double value, const char *unit) {
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
    size_t step = 0;
    for (; value >= 999.5 && step + 1 < COUNT_OF(prefixes); step++)
        value /= 1000;
    Quantity quantity;
    (void)snprintf(quantity.text, sizeof quantity.text, "%.3g%s%s%s", value,
                   step > 0 || *unit ? " " : "", prefixes[step], unit);
    return quantity;
}

Quantity count_text(double count) {
    return with_prefix(count, "");
}

Quantity size_text(double bytes) {
    return with_prefix(bytes, "B");
}
