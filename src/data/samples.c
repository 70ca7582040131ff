#include "data/samples.h"

#include <string.h>

static bool copy_text(Arena *arena, const char **text) {
    return !*text || (*text = arena_format(arena, "%s", *text));
}

static bool find_type(const char *name, TareType *type) {
    for (*type = 0; *type < TARE_TYPE_COUNT; ++*type)
        if (type_is_sample(*type) && strcmp(tare_type_name(*type), name) == 0) return true;
    return FAIL(TARE_INVALID, "--bin-type '%s' is no type such as float32, uint8 or int16", name);
}

static bool adopt_options(TareSamples *samples) {
    TareSampleOptions *options = &samples->options;
    Arena *arena = &samples->arena;
    REQUIRE((unsigned)options->resize <= TARE_RESIZE_TENSORFLOW &&
                (unsigned)options->colors <= TARE_COLORS_BGR &&
                (unsigned)options->layout <= TARE_LAYOUT_CHANNELS_LAST &&
                (unsigned)options->decimal <= TARE_DECIMAL_COMMA,
            "an option of the samples is outside its enumeration");
    REQUIRE(options->crop >= 0 && options->crop <= 1,
            "--crop is the share of an image to keep, up to 1, such as 0.875; not %g",
            (double)options->crop);
    if (options->normalize)
        TRY(normalization_parse(options->normalize, options->colors, &samples->normalization));
    if (options->bin_type) TRY(find_type(options->bin_type, &samples->bin_type));
    return copy_text(arena, &options->normalize) && copy_text(arena, &options->array) &&
           copy_text(arena, &options->labels) && copy_text(arena, &options->label_name) &&
           copy_text(arena, &options->bin_type);
}

bool samples_create(const TareSampleOptions *options, TareSamples **samples) {
    Arena arena = {0};
    TareSamples *created;
    TRY(ALLOCATE(&arena, created, 1));
    created->arena = arena;
    if (options) created->options = *options;
    if (!adopt_options(created)) {
        arena_free(&created->arena);
        return false;
    }
    *samples = created;
    return true;
}

static bool describe(const TareArray *given, Array *array) {
    REQUIRE(type_is_sample(given->type), "samples must be real numbers");
    REQUIRE(given->rank >= 0 && given->rank < VIEW_MAX_RANK, "an array has %d axes", given->rank);
    REQUIRE(given->shape || given->rank == 0, "an array has no shape");
    *array =
        (Array){given->name, .view = {given->type, .rank = given->rank}, .memory = given->data};
    for (int axis = 0; axis < given->rank; axis++)
        array->view.dims[axis] = given->shape[axis];
    TRY(view_pack(&array->view, false));
    for (int axis = 0; given->strides && axis < given->rank; axis++)
        array->view.strides[axis] = given->strides[axis];
    REQUIRE(view_count(&array->view) > 0, "an array holds no samples: its shape is %s",
            view_text(&array->view).text);
    REQUIRE(given->data, "an array has no data");
    return true;
}

static bool describe_all(Arena *arena, const TareArray *given, size_t count, Array **arrays) {
    REQUIRE(given && count > 0, "no arrays were given");
    TRY(ALLOCATE(arena, *arrays, count));
    for (size_t i = 0; i < count; i++)
        TRY(describe(&given[i], &(*arrays)[i]) && copy_text(arena, &(*arrays)[i].name));
    return true;
}

bool samples_borrow(TareSamples *samples, const TareArray *arrays, size_t count) {
    Bundle bundle = {.count = count};
    return describe_all(&samples->arena, arrays, count, &bundle.arrays) &&
           APPEND(&samples->arena, samples->given, samples->given_count,
                  (GivenArrays){NULL, bundle});
}

bool samples_set_labels(TareSamples *samples, const TareArray *labels) {
    Array *described = NULL;
    TRY(describe_all(&samples->arena, labels, 1, &described) || FAIL_IN("the labels"));
    samples->labels = described;
    return true;
}

Bundle *samples_bundle(const TareSamples *samples, const char *signature) {
    for (size_t i = 0; i < samples->given_count; i++) {
        const char *own = samples->given[i].signature;
        if (own && signature ? strcmp(own, signature) == 0 : own == signature)
            return &samples->given[i].bundle;
    }
    return NULL;
}

/* Each spooled array starts as a stack of no items. */
static bool start_stacks(Arena *arena, const Array *items, size_t count, Bundle *bundle) {
    TRY(ALLOCATE(arena, bundle->arrays, bundle->count = count));
    for (size_t i = 0; i < count; i++) {
        const View *item = &items[i].view;
        Array *stack = &bundle->arrays[i];
        Disk *disk = NULL;
        TRY(disk_temporary(arena, &disk));
        *stack = (Array){items[i].name, .view = {item->type, .rank = item->rank + 1},
                         .first_axis = AXIS_APPENDED, .disk = disk};
        memcpy(stack->view.dims + 1, item->dims, (size_t)item->rank * sizeof *item->dims);
        TRY(copy_text(arena, &stack->name));
    }
    return true;
}

/* Items that differ in length can only be batches, and are then joined along axis 0. */
static bool extend(Array *stack, const View *item) {
    View *view = &stack->view;
    bool is_stacked = stack->first_axis == AXIS_APPENDED;
    bool agrees = item->type == view->type && item->rank == view->rank - is_stacked;
    for (int axis = 1; agrees && axis < item->rank; axis++)
        agrees = item->dims[axis] == view->dims[axis + is_stacked];
    REQUIRE(agrees, "it is %s %s, unlike those before it, which together are %s %s",
            tare_type_name(item->type), view_text(item).text, tare_type_name(view->type),
            view_text(view).text);
    if (is_stacked && (item->rank == 0 || item->dims[0] == view->dims[1])) {
        view->dims[0]++;
    } else {
        size_t rows = is_stacked ? view->dims[0] * view->dims[1] : view->dims[0];
        *view = *item;
        view->dims[0] += rows;
        stack->first_axis = AXIS_SAMPLES;
    }
    return view_pack(view, false);
}

static bool spool_item(Arena *scratch, Array *stack, const Array *item) {
    size_t offset = view_bytes(&stack->view), size = view_bytes(&item->view);
    TRY(extend(stack, &item->view));
    REQUIRE_SUPPORT(view_bytes(&stack->view) <= SPOOL_LIMIT,
                    "the samples pass the limit of %d GB; does their source ever end?",
                    (int)(SPOOL_LIMIT >> 30));
    if (view_is_plain(&item->view)) return disk_write(stack->disk, offset, item->memory, size);
    void *plain = scratch_allocate(scratch, size);
    TRY(plain);
    view_gather(&item->view, item->memory, plain);
    return disk_write(stack->disk, offset, plain, size);
}

/* Names may come in any order. */
static const Array *item_for(const Array *stack, const Array *items, size_t count, size_t index) {
    if (!stack->name) return items[index].name ? NULL : &items[index];
    for (size_t i = 0; i < count; i++)
        if (items[i].name && strcmp(items[i].name, stack->name) == 0) return &items[i];
    return NULL;
}

static bool stack_items(Arena *scratch, const Array *items, size_t count, Bundle *bundle) {
    REQUIRE(count == bundle->count, "it has %zu arrays, and the first sample had %zu", count,
            bundle->count);
    Array *stacks = NULL;
    TRY(DUPLICATE(scratch, stacks, bundle->arrays, count));
    for (size_t i = 0; i < count; i++) {
        const Array *item = item_for(&stacks[i], items, count, i);
        REQUIRE(item, "its arrays are not named as the first sample's were");
        if (!spool_item(scratch, &stacks[i], item)) return count > 1 && FAIL_IN("array %zu", i);
    }
    memcpy(bundle->arrays, stacks, count * sizeof *stacks);
    return true;
}

bool samples_append(TareSamples *samples, const char *signature, const TareArray *arrays,
                    size_t count) {
    REQUIRE(samples->is_appendable, "only samples from tare_samples_create can be appended to");
    SCOPED_ARENA(scratch);
    Array *items = NULL;
    TRY(describe_all(&scratch, arrays, count, &items));
    Bundle *bundle = samples_bundle(samples, signature);
    if (bundle) return stack_items(&scratch, items, count, bundle);
    Arena *arena = &samples->arena;
    GivenArrays first = {signature};
    return copy_text(arena, &first.signature) && start_stacks(arena, items, count, &first.bundle) &&
           stack_items(&scratch, items, count, &first.bundle) &&
           APPEND(arena, samples->given, samples->given_count, first);
}
