#include "data/fit.h"

#include "base/numbers.h"

typedef struct {
    const View *view;
    const Target *target;
    int order[MAX_RANK]; /* the input's axes, as the array has them */
    uint8_t free_axes;
    Fit *fit;
} Matcher;

static void order_axes(Matcher *matcher, TareLayout layout) {
    const Target *target = matcher->target;
    int rank = target->shape.rank, *order = matcher->order;
    for (int i = 0; i < rank; i++)
        order[i] = i;
    bool is_first = target_is_channels_first(target);
    if (rank < 3 || layout != (is_first ? TARE_LAYOUT_CHANNELS_LAST : TARE_LAYOUT_CHANNELS_FIRST))
        return;
    int start = target->fits_image ? target->height_axis - is_first : 1, length = rank - start;
    for (int i = 0; i < length; i++)
        order[start + i] = start + (i + (is_first ? 1 : length - 1)) % length;
}

/* Pairs the array's axes from `from` with the input's from `step`, passing over 1s in either. */
static bool match(const Matcher *matcher, int from, int step) {
    const View *view = matcher->view;
    const Shape *shape = &matcher->target->shape;
    if (step < shape->rank) {
        int axis = matcher->order[step];
        bool is_free = matcher->free_axes >> axis & 1;
        if (from < view->rank && view->dims[from] <= MAX_ELEMENTS &&
            (is_free || view->dims[from] == (size_t)shape->dims[axis]) &&
            match(matcher, from + 1, step + 1)) {
            matcher->fit->shape.dims[axis] = (int32_t)view->dims[from];
            matcher->fit->axes[axis] = from;
            return true;
        }
        if (!is_free && shape->dims[axis] == 1 && match(matcher, from, step + 1)) {
            matcher->fit->axes[axis] = -1;
            return true;
        }
    }
    if (from == view->rank) return step == shape->rank;
    return view->dims[from] == 1 && match(matcher, from + 1, step);
}

static bool match_view(Matcher *matcher, const View *view, bool is_batched) {
    if (is_batched && view->rank == 0) return false;
    matcher->view = view;
    *matcher->fit =
        (Fit){is_batched ? view->dims[0] : 1, matcher->target->shape, .is_batched = is_batched};
    return match(matcher, is_batched, 0);
}

static bool match_batches(Matcher *matcher, View *view) {
    if (view->rank < 2) return false;
    View joined = *view;
    joined.rank--;
    for (int axis = 0; axis < joined.rank; axis++) {
        joined.dims[axis] = view->dims[axis + 1];
        joined.strides[axis] = view->strides[axis + 1];
    }
    joined.dims[0] *= view->dims[0];
    bool matches = match_view(matcher, &joined, true);
    if (matches) *view = joined;
    matcher->view = view;
    return matches;
}

static bool match_shaped(Matcher *matcher, Array *array) {
    View *view = &array->view;
    switch (array->first_axis) {
    case AXIS_ANY: return match_view(matcher, view, true) || match_view(matcher, view, false);
    case AXIS_LAST: return match_view(matcher, view, false) || match_view(matcher, view, true);
    case AXIS_SAMPLES: return match_view(matcher, view, true);
    default: return match_view(matcher, view, true) || match_batches(matcher, view);
    }
}

static bool match_flat(Matcher *matcher, View *view) {
    const Shape *shape = &matcher->target->shape;
    if (view->dims[1] != shape_elements(shape)) return false;
    view->rank = 1 + shape->rank;
    for (int i = 0; i < shape->rank; i++)
        view->dims[1 + i] = (size_t)shape->dims[matcher->order[i]];
    return view_pack(view, false) && match_view(matcher, view, true);
}

static bool fits(Array *array, const Target *target, TareLayout layout, Fit *fit) {
    Matcher matcher = {.target = target, .fit = fit};
    order_axes(&matcher, layout);
    /* A dynamic leading axis is nearly always the batch, which stays as the model has it. */
    matcher.free_axes = target->dynamic_axes & ~1U;
    if (target->shape.rank == 1 && array->view.rank > 1) matcher.free_axes = target->dynamic_axes;
    if (match_shaped(&matcher, array)) return true;
    if (array->is_flat && match_flat(&matcher, &array->view)) return true;
    matcher.free_axes = target->dynamic_axes;
    return !array->is_flat && match_shaped(&matcher, array);
}

static bool explain_misfit(const Array *array, const Target *target, TareLayout layout) {
    static const char *const hints[] = {
        [TARE_LAYOUT_MODEL] = "it fits without --layout",
        [TARE_LAYOUT_CHANNELS_FIRST] =
            "it looks channels-first: if so, give --layout channels-first",
        [TARE_LAYOUT_CHANNELS_LAST] = "it looks channels-last: if so, give --layout channels-last",
    };
    const char *hint = "axis 0 counts samples, and the rest must be the input's shape";
    for (int other = TARE_LAYOUT_CHANNELS_LAST; other >= TARE_LAYOUT_MODEL; other--) {
        Array copy = *array;
        if (other != (int)layout && fits(&copy, target, other, &(Fit){0})) hint = hints[other];
    }
    Shape shape = target->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        if (target->dynamic_axes >> axis & 1) shape.dims[axis] = -1;
    return FAIL(TARE_INVALID, "the shape %s does not fit input '%s' %s; %s",
                view_text(&array->view).text, target->name, shape_text(&shape).text, hint);
}

bool fit_array(Array *array, const Target *target, TareLayout layout, Fit *fit) {
    REQUIRE(!array->problem, "%s", array->problem);
    REQUIRE(view_count(&array->view) > 0, "it holds no samples: its shape is %s",
            view_text(&array->view).text);
    return fits(array, target, layout, fit) ? shape_validate(&fit->shape)
                                            : explain_misfit(array, target, layout);
}

View fit_view(const Fit *fit, const Array *array) {
    View view = {array->view.type, array->view.is_swapped};
    for (int axis = 0; axis < fit->shape.rank; axis++) {
        if (fit->shape.dims[axis] == 1) continue;
        view.dims[view.rank] = (size_t)fit->shape.dims[axis];
        view.strides[view.rank++] = array->view.strides[fit->axes[axis]];
    }
    return view;
}
