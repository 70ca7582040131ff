/* Any sample file, file of labels or option is refused or read. The first byte says which of those
 * the rest is; seeds.py has the same list. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "data/feed.h"
#include "fuzz.h"
#include "graph/edit.h"

typedef enum { NUMPY, TABLE, IMAGE, RAW, NUMPY_LABELS, TEXT_LABELS, OPTION, KINDS } Kind;

enum { MOST_READ = 4, LABELLED = 4 };

static const char *const file_names[] = {"x.npz", "x.csv", "x.png", "x.bin", "y.npy", "y.txt"};

static char folder[] = "/tmp/tare-fuzz-XXXXXX";

static void remove_folder(void) {
    rmdir(folder);
}

/* One or two inputs, in shapes that the seeds fit. */
static bool make_graph(Dice *dice, Kind kind, Model *model, Graph **graph) {
    static const Shape shapes[] = {{2, {1, 3}},    {4, {1, 4, 5, 3}}, {4, {1, 3, 4, 5}},
                                   {3, {1, 4, 5}}, {1, {3}},          {0}};
    static const TareType types[] = {TARE_FLOAT32, TARE_FLOAT32, TARE_FLOAT32, TARE_INT8,
                                     TARE_UINT8,   TARE_INT32,   TARE_INT64,   TARE_BOOL};
    TRY(model_add_graph(model, "", graph));
    TensorList *inputs = &(*graph)->inputs;
    for (size_t count = roll(dice, 8) ? 1 : 2; inputs->count < count;) {
        Tensor like = {.name = inputs->count ? "b" : "a", .type = ONE_OF(dice, types)}, *input;
        like.shape = roll(dice, 2) ? ONE_OF(dice, shapes) : shapes[kind == IMAGE];
        if (!roll(dice, 4)) like.dynamic_axes = (uint8_t)roll(dice, (size_t)1 << like.shape.rank);
        if (type_is_code(like.type) && roll(dice, 2))
            TRY(tensor_set_affine(model->arena, &like, like.type, (TareAffine){.scale = 0.5F}));
        TRY(graph_add_tensor(*graph, &like, &input));
        TRY(APPEND(model->arena, inputs->items, inputs->count, input));
    }
    return true;
}

static bool read_samples(Dice *dice, Kind kind, const TareSamples *samples) {
    SCOPED_ARENA(arena);
    Model model = {&arena};
    Graph *graph;
    Feed *feed;
    void *inputs[2];
    TRY(make_graph(dice, kind, &model, &graph));
    TRY(feed_open(&arena, samples, graph, &(Job){0}, &feed));
    for (size_t i = 0; i < graph->inputs.count; i++) {
        size_t count = shape_elements(feed_shape(feed, i));
        TRY(inputs[i] = arena_allocate(&arena, type_bytes(graph->inputs.items[i]->type, count), 1));
    }
    for (size_t left = MOST_READ; left > 0; left--) {
        size_t sample = roll(dice, feed_count(feed));
        TRY(feed_read(feed, sample, inputs) || FAIL_IN("%s", feed_name(feed, sample).text));
        if (feed_label(feed, sample) < -1) unmet("a class, or none");
    }
    return true;
}

static TareSampleOptions pick_options(Dice *dice, Kind kind) {
    static const char *const normalizations[] = {"0:1", "imagenet", "1,2,3/4"};
    static const char *const types[] = {"float32", "uint8", "float16", "int64"};
    TareSampleOptions options = {.bin_type = ONE_OF(dice, types)};
    if (kind == IMAGE || !roll(dice, 8)) options.normalize = ONE_OF(dice, normalizations);
    if (roll(dice, 2)) return options;
    options.resize = (TareResize)roll(dice, TARE_RESIZE_TENSORFLOW + 1);
    options.crop = (float)roll(dice, 3) / 2;
    options.colors = (TareColors)roll(dice, 2);
    options.layout = (TareLayout)roll(dice, 3);
    options.decimal = (TareDecimal)roll(dice, 3);
    options.array = roll(dice, 4) ? NULL : "a";
    options.label_name = roll(dice, 4) ? NULL : "b";
    return options;
}

static void read_file(Dice *dice, Kind kind, const char *path) {
    static const float values[LABELLED][3];
    TareArray array = {NULL, TARE_FLOAT32, 2, (size_t[]){LABELLED, 3}, .data = values};
    TareSampleOptions options = pick_options(dice, kind);
    TareSamples *samples;
    if (kind >= NUMPY_LABELS) options.labels = path;
    if ((options.labels ? tare_samples_from_arrays(&array, 1, &options, &samples)
                        : tare_samples_from_path(path, &options, &samples)) != TARE_OK)
        return;
    (void)read_samples(dice, kind, samples);
    tare_samples_free(samples);
}

static void parse_option(const char *text) {
    TareRecipe *recipe;
    TareSamples *samples;
    char clean[64];
    if (strlen(tare_printable(text, clean, sizeof clean)) >= sizeof clean) unmet("a short text");
    if (tare_samples_create(&(TareSampleOptions){.normalize = text}, &samples) == TARE_OK)
        tare_samples_free(samples);
    if (tare_recipe_create(&recipe) != TARE_OK) return;
    for (size_t i = 0; tare_recipe_option(i); i++)
        (void)tare_recipe_set(recipe, tare_recipe_option(i)->name, text);
    tare_recipe_free(recipe);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static bool has_folder;
    if (!has_folder && (!mkdtemp(folder) || atexit(remove_folder))) unmet("a folder");
    has_folder = true;
    if (!size) return 0;
    SCOPED_ARENA(arena);
    Dice dice = begin_input((Bytes){data, size});
    Kind kind = data[0] % KINDS;
    const char *text = kind == OPTION ? arena_format(&arena, "%.*s", (int)size - 1,
                                                     size > 1 ? (const char *)data + 1 : "")
                                      : arena_format(&arena, "%s/%s", folder, file_names[kind]);
    if (!text) return 0;
    if (kind == OPTION) {
        parse_option(text);
    } else if (expect(file_write(text, (Bytes){data + 1, size - 1}), "a written file")) {
        read_file(&dice, kind, text);
        unlink(text);
    }
    return 0;
}
