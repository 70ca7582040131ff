#include "data/labels.h"

#include <math.h>

#include "data/target.h"

bool class_number(double value, int32_t *label) {
    REQUIRE(value >= 0 && value <= INT32_MAX && value == floor(value), "%g is no class number",
            value);
    *label = (int32_t)value;
    return true;
}

static bool class_of(const double *row, size_t width, int32_t *label) {
    if (width == 1) return class_number(*row, label);
    size_t ones = 0, zeros = 0;
    for (size_t i = 0; i < width; i++) {
        if (row[i] == 1) *label = (int32_t)i;
        ones += row[i] == 1;
        zeros += row[i] == 0;
    }
    REQUIRE(ones == 1 && zeros == width - 1, "its row is not one-hot");
    return true;
}

bool labels_from_array(Arena *arena, const Array *array, size_t count, const int32_t **labels) {
    REQUIRE(!array->problem, "%s", array->problem);
    const View *view = &array->view;
    size_t values = view_count(view), width = values / count;
    bool is_one_hot = view->rank > 0 && view->dims[view->rank - 1] == width && width > 0;
    REQUIRE(values == count * width &&
                (width == 1 || (is_one_hot && (view->rank > 1 || count == 1))),
            "its shape is %s, and there are %zu samples", view_text(view).text, count);
    SCOPED_ARENA(scratch);
    Array loaded = *array;
    uint8_t *plain = NULL;
    double *row = NULL;
    int32_t *classes = NULL;
    TRY(array_load(&scratch, &loaded) && ALLOCATE(&scratch, plain, view_bytes(view)) &&
        ALLOCATE(&scratch, row, width) && ALLOCATE(arena, classes, count));
    view_gather(view, loaded.memory, plain);
    for (size_t i = 0; i < count; i++) {
        widen_values(view->type, plain + type_bytes(view->type, i * width), width, row);
        TRY(class_of(row, width, &classes[i]) || FAIL_IN("label %zu", i));
    }
    *labels = classes;
    return true;
}
