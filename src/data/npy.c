#include "data/npy.h"

#include <ctype.h>
#include <string.h>

#include "base/numbers.h"

#define MAGIC "\x93NUMPY"
#define DAMAGED "its .npy header is damaged"
#define MACHINE_ORDER (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>')

enum { MAGIC_SIZE = 6, HEADER_ALIGNMENT = 64 };

static const char *const type_codes_in_npy[TARE_TYPE_COUNT] = {
    [TARE_BOOL] = "b1",      [TARE_INT8] = "i1",        [TARE_UINT8] = "u1",
    [TARE_INT16] = "i2",     [TARE_UINT16] = "u2",      [TARE_INT32] = "i4",
    [TARE_UINT32] = "u4",    [TARE_INT64] = "i8",       [TARE_UINT64] = "u8",
    [TARE_FLOAT16] = "f2",   [TARE_FLOAT32] = "f4",     [TARE_FLOAT64] = "f8",
    [TARE_COMPLEX64] = "c8", [TARE_COMPLEX128] = "c16",
};

/* What is left of the header's Python dictionary. */
typedef struct {
    const uint8_t *at, *end;
} Text;

static size_t text_offset(const uint8_t *header) {
    return header[MAGIC_SIZE] == 1 ? 10 : 12;
}

bool npy_header_size(const uint8_t prefix[NPY_PREFIX_SIZE], size_t *size) {
    REQUIRE(prefix[0] != 0x80, "it is a pickle, which can run code and is never loaded; save the "
                               "samples with numpy.save or numpy.savez");
    REQUIRE(memcmp(prefix, MAGIC, MAGIC_SIZE) == 0, "it is not in NumPy's format");
    REQUIRE_SUPPORT(prefix[MAGIC_SIZE] >= 1 && prefix[MAGIC_SIZE] <= 3,
                    "version %d of the .npy format is unknown", prefix[MAGIC_SIZE]);
    *size = text_offset(prefix);
    for (size_t i = 8; i < text_offset(prefix); i++)
        *size += (size_t)prefix[i] << (8 * (i - 8));
    REQUIRE(*size > NPY_PREFIX_SIZE && *size <= NPY_MAX_HEADER, DAMAGED);
    return true;
}

static bool take(Text *text, const char *word) {
    while (text->at < text->end && *text->at == ' ')
        text->at++;
    size_t length = strlen(word);
    if ((size_t)(text->end - text->at) < length || memcmp(text->at, word, length) != 0)
        return false;
    text->at += length;
    return true;
}

static bool take_quoted(Text *text, const char *word) {
    Text rest = *text;
    if (!take(&rest, word) || !(take(&rest, "'") || take(&rest, "\""))) return false;
    *text = rest;
    return true;
}

static bool find_value(Text whole, const char *key, Text *value) {
    for (; whole.at < whole.end; whole.at++) {
        *value = whole;
        if (*whole.at != ' ' && take_quoted(value, key) && take(value, ":")) return true;
    }
    return FAIL(TARE_INVALID, DAMAGED);
}

static const char *parse_type(Text text, View *view) {
    if (!take(&text, "'") && !take(&text, "\""))
        return "it holds records; save the features as one plain array";
    bool is_foreign = take(&text, MACHINE_ORDER == '<' ? ">" : "<");
    (void)(take(&text, (char[]){MACHINE_ORDER, 0}) || take(&text, "|") || take(&text, "="));
    for (int type = 0; type < TARE_TYPE_COUNT; type++) {
        if (!type_is_sample(type) || !take_quoted(&text, type_codes_in_npy[type])) continue;
        view->type = type;
        view->is_swapped = is_foreign && type_bits(type) > 8;
        return NULL;
    }
    if (take(&text, "O"))
        return "it holds pickled objects, which can run code and are never loaded; stack the "
               "samples into one array of numbers";
    if (take(&text, "c")) return "it holds complex numbers, not real ones";
    if (take(&text, "U") || take(&text, "S")) return "it holds text, not numbers";
    if (take(&text, "f"))
        return "it holds long doubles, whose format depends on the machine; save it as float64";
    return "its dtype is not a plain number; save it with astype(numpy.float32)";
}

static bool parse_shape(Text text, View *view) {
    REQUIRE(take(&text, "("), DAMAGED);
    while (!take(&text, ")")) {
        REQUIRE_SUPPORT(view->rank < VIEW_MAX_RANK, "it has more than %d axes", VIEW_MAX_RANK);
        size_t *dim = &view->dims[view->rank++];
        REQUIRE(text.at < text.end && isdigit(*text.at), DAMAGED);
        for (; text.at < text.end && isdigit(*text.at); text.at++) {
            REQUIRE(*dim < SIZE_MAX / 20, DAMAGED);
            *dim = *dim * 10 + (size_t)(*text.at - '0');
        }
        (void)take(&text, "L"); /* Python 2's long integers */
        (void)take(&text, ",");
    }
    return true;
}

bool npy_parse(Bytes header, NpyHeader *result) {
    *result = (NpyHeader){.view.type = TARE_UINT8};
    Text whole = {header.data + text_offset(header.data), header.data + header.size};
    Text type, order, shape;
    TRY(find_value(whole, "descr", &type) && find_value(whole, "fortran_order", &order) &&
        find_value(whole, "shape", &shape));
    result->problem = parse_type(type, &result->view);
    if (result->problem) return true;
    bool is_fortran = take(&order, "True");
    REQUIRE(is_fortran || take(&order, "False"), DAMAGED);
    return parse_shape(shape, &result->view) && view_pack(&result->view, is_fortran);
}

bool npy_format(Arena *arena, const View *view, Bytes *header) {
    const char *code = type_codes_in_npy[view->type], *shape = "";
    REQUIRE_SUPPORT(code, "NumPy has no type for %s", tare_type_name(view->type));
    for (int axis = 0; axis < view->rank; axis++)
        TRY(shape = arena_format(arena, "%s%zu,", shape, view->dims[axis]));
    const char *text =
        arena_format(arena, "{'descr': '%c%s', 'fortran_order': False, 'shape': (%s)}",
                     MACHINE_ORDER, code, shape);
    TRY(text);
    int length = (int)round_up(10 + strlen(text) + 1, HEADER_ALIGNMENT) - 10;
    const char *bytes = arena_format(arena, MAGIC "%c%c%c%c%-*s\n", 1, 0, length % 256,
                                     length / 256, length - 1, text);
    *header = (Bytes){(const uint8_t *)bytes, (size_t)length + 10};
    return bytes != NULL;
}
