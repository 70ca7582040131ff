#include "report/json.h"

#include "base/numbers.h"
#include "report/text.h"

#include <math.h>

json_t *json_of_real(double real) {
    return isnan(real) ? json_null() : json_real(CLAMP(real, -JSON_INFINITY, JSON_INFINITY));
}

json_t *json_of_name(const char *name) {
    if (!name) return json_null();
    SCOPED_TEXT(clean);
    text_add(&clean, "%s", name);
    return clean.failed ? NULL : json_string(text_string(&clean));
}

json_t *json_of_count(uint64_t count) {
    return json_integer((json_int_t)MIN(count, INT64_MAX));
}

json_t *json_of_list(const void *items, size_t count, size_t size, json_t *(*each)(const void *)) {
    json_t *list = json_array();
    for (size_t i = 0; list && i < count; i++) {
        if (json_array_append_new(list, each((const char *)items + i * size)) == 0) continue;
        json_decref(list);
        return NULL;
    }
    return list;
}

static json_t *float_json(const void *value) {
    return json_of_real(*(const float *)value);
}

static json_t *integer_json(const void *value) {
    return json_integer(*(const int32_t *)value);
}

json_t *json_of_floats(const float *values, size_t count) {
    return JSON_OF_LIST(values, count, float_json);
}

json_t *json_of_integers(const int32_t *values, size_t count) {
    return JSON_OF_LIST(values, count, integer_json);
}

json_t *json_of_shape(const Shape *shape) {
    return json_of_integers(shape->dims, (size_t)shape->rank);
}
