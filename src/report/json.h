/* Values for json_pack's "o". Each is NULL on failure, which makes json_pack fail in its turn. */
#ifndef REPORT_JSON_H
#define REPORT_JSON_H

#include "graph/tensor.h"

#include <jansson.h>

#define JSON_INFINITY 1e308

/* Use these two in place of "f" and "s", which refuse NaN, infinities and invalid UTF-8. A NULL
 * name is null. */
json_t *json_of_real(double real);
json_t *json_of_name(const char *name);

json_t *json_of_count(uint64_t count);
json_t *json_of_shape(const Shape *shape);
json_t *json_of_floats(const float *values, size_t count);
json_t *json_of_integers(const int32_t *values, size_t count);

/* JSON_OF_LIST(result->layers, result->layer_count, layer_json) */
json_t *json_of_list(const void *items, size_t count, size_t size, json_t *(*each)(const void *));
#define JSON_OF_LIST(items, count, each) json_of_list(items, count, sizeof *(items), each)

#endif
