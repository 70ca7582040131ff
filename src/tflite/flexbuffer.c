#include "tflite/flexbuffer.h"

#include <string.h>

enum { FLEX_NULL, FLEX_INT, FLEX_UINT, FLEX_FLOAT, FLEX_MAP = 9, FLEX_BOOL = 26 };

/* A place before the start wraps around, and so fails as one past the end does. */
static bool read_unsigned(Bytes bytes, uint64_t place, uint64_t width, uint64_t *value) {
    REQUIRE((width == 1 || width == 2 || width == 4 || width == 8) && place < bytes.size &&
                width <= bytes.size - place,
            "its options are damaged");
    *value = 0;
    memcpy(value, bytes.data + place, width);
    return true;
}

/* Offsets point backwards from where they stand. */
static bool follow(Bytes bytes, uint64_t place, uint64_t width, uint64_t *target) {
    uint64_t offset;
    TRY(read_unsigned(bytes, place, width, &offset));
    *target = place - offset;
    return true;
}

static bool read_number(Bytes bytes, uint64_t place, uint64_t width, uint64_t type, double *value) {
    union {
        uint64_t bits;
        float narrow;
        double wide;
    } stored;
    TRY(read_unsigned(bytes, place, width, &stored.bits));
    uint64_t sign = (uint64_t)1 << (8 * width - 1);
    switch (type) {
    case FLEX_NULL: return true;
    case FLEX_INT: *value = (double)(int64_t)((stored.bits ^ sign) - sign); return true;
    case FLEX_UINT:
    case FLEX_BOOL: *value = (double)stored.bits; return true;
    default:
        REQUIRE(type == FLEX_FLOAT && width >= sizeof(float), "it is not a number");
        *value = width == sizeof(float) ? stored.narrow : stored.wide;
        return true;
    }
}

bool flexbuffer_number(Bytes map, const char *key, double *value) {
    uint64_t root_width, root_type, values, count, key_width, keys;
    TRY(read_unsigned(map, map.size - 1, 1, &root_width));
    TRY(read_unsigned(map, map.size - 2, 1, &root_type));
    REQUIRE(root_type >> 2 == FLEX_MAP, "its options are not a map");
    uint64_t width = 1u << (root_type & 3);
    TRY(follow(map, map.size - 2 - root_width, root_width, &values));
    TRY(read_unsigned(map, values - width, width, &count));
    TRY(read_unsigned(map, values - 2 * width, width, &key_width));
    TRY(follow(map, values - 3 * width, width, &keys));
    size_t key_size = strlen(key) + 1;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t name, type;
        TRY(follow(map, keys + i * key_width, key_width, &name));
        if (name >= map.size || key_size > map.size - name) continue;
        if (memcmp(map.data + name, key, key_size) != 0) continue;
        TRY(read_unsigned(map, values + count * width + i, 1, &type));
        return read_number(map, values + i * width, width, type >> 2, value) ||
               FAIL_IN("option %s", key);
    }
    return true;
}
