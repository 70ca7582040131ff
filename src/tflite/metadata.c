/* What a model's metadata says, and keeping it true. */
#include <math.h>
#include <stdio.h>

#include "base/numbers.h"
#include "tflite/details.h"

#define RUNTIME_VERSION "min_runtime_version"
#define MEMORY_PLAN "OfflineMemoryAllocation"
#define DESCRIPTION "TFLITE_METADATA"

enum { RUNTIME_VERSION_SIZE = 16, WORD = 4 };

/* As much of the description's schema as tare reads. Outputs are only counted. */
enum { DESCRIBED_GRAPHS = 3, DESCRIBED_INPUTS = 2, DESCRIBED_OUTPUTS = 3, PROCESS_UNITS = 4 };
enum { UNIT_TYPE, UNIT_OPTIONS };
enum { UNIT_NORMALIZATION = 1 };
enum { MEANS, DEVIATIONS };
#define SKIPPED SCALAR(4)
static const Schema unit_union[] = {[UNIT_NORMALIZATION] =
                                        SCHEMA("NormalizationOptions", {VECTOR(4)}, {VECTOR(4)})};
static const Schema unit_schema = SCHEMA("ProcessUnit", {SCALAR(1)}, {UNION(unit_union)});
static const Schema input_schema =
    SCHEMA("TensorMetadata", {SKIPPED}, {SKIPPED}, {SKIPPED}, {SKIPPED}, {TABLES(unit_schema)});
static const Schema described_graph_schema =
    SCHEMA("SubGraphMetadata", {SKIPPED}, {SKIPPED}, {TABLES(input_schema)}, {PAYLOAD});
static const Schema description_schema =
    SCHEMA("ModelMetadata", {SKIPPED}, {SKIPPED}, {SKIPPED}, {TABLES(described_graph_schema)});

static Metadata *find_metadata(const Model *model, const char *name) {
    for (size_t i = 0; i < model->metadata_count; i++)
        if (!strcmp(model->metadata[i].name, name)) return &model->metadata[i];
    return NULL;
}

/* `values` is NULL if the main graph is not described. */
static bool read_description(Arena *arena, const Metadata *metadata, const Value **values) {
    *values = NULL;
    if (!metadata || !flatbuffer_has_identifier(metadata->content, "M001")) return true;
    const Record *root;
    TRY(flatbuffer_read(arena, metadata->content, &description_schema, &root) ||
        FAIL_IN("the model's " DESCRIPTION " is damaged"));
    const Value *graphs = &root->values[DESCRIBED_GRAPHS];
    if (graphs->count) *values = graphs->records[0].values;
    return true;
}

static bool read_normalization(const Value *values, Normalization *normalization) {
    const Value *means = &values[MEANS], *deviations = &values[DEVIATIONS];
    size_t count = MAX(means->count, deviations->count);
    size_t fewer = MIN(means->count, deviations->count);
    REQUIRE(fewer && (fewer == 1 || fewer == count) && count <= COUNT_OF(normalization->means),
            "the model's " DESCRIPTION " gives %zu means and %zu deviations", means->count,
            deviations->count);
    for (size_t i = 0; i < count; i++) {
        float mean = ((const float *)means->items)[i % means->count];
        float deviation = ((const float *)deviations->items)[i % deviations->count];
        REQUIRE(isfinite(mean) && isnormal(deviation),
                "the model's " DESCRIPTION " gives a mean of %g and a deviation of %g", mean,
                deviation);
        normalization->means[i] = mean;
        normalization->deviations[i] = deviation;
    }
    normalization->count = count;
    return true;
}

bool tflite_input_normalization(const Model *model, size_t input, Normalization *normalization) {
    SCOPED_ARENA(scratch);
    const Value *graph;
    *normalization = (Normalization){0};
    TRY(read_description(&scratch, find_metadata(model, DESCRIPTION), &graph));
    if (!graph || input >= graph[DESCRIBED_INPUTS].count) return true;
    const Value *units = &graph[DESCRIBED_INPUTS].records[input].values[PROCESS_UNITS];
    for (size_t i = 0; i < units->count; i++) {
        const Value *unit = units->records[i].values;
        if (unit[UNIT_TYPE].scalar == UNIT_NORMALIZATION && unit[UNIT_OPTIONS].records)
            return read_normalization(unit[UNIT_OPTIONS].records->values, normalization);
    }
    return true;
}

/* Outputs are described by position, so once their number changes the list is emptied. */
static bool refresh_description(Model *model) {
    SCOPED_ARENA(scratch);
    Metadata *metadata = find_metadata(model, DESCRIPTION);
    const Value *graph;
    if (!read_description(&scratch, metadata, &graph)) return last_error()->status == TARE_INVALID;
    if (!graph || !graph[DESCRIBED_OUTPUTS].count ||
        graph[DESCRIBED_OUTPUTS].count == model->graphs[0]->outputs.count)
        return true;
    uint8_t *copy;
    TRY(DUPLICATE(model->arena, copy, metadata->content.data, metadata->content.size));
    const uint8_t *count = (const uint8_t *)graph[DESCRIBED_OUTPUTS].items - WORD;
    memset(copy + (count - metadata->content.data), 0, WORD);
    metadata->content.data = copy;
    return true;
}

int32_t tflite_planned_offset(const Model *model, size_t tensor) {
    enum { HEADER_WORDS = 3 };
    const Metadata *plan = find_metadata(model, MEMORY_PLAN);
    int32_t offset = -1;
    if (plan && HEADER_WORDS + tensor < plan->content.size / WORD)
        memcpy(&offset, plan->content.data + (HEADER_WORDS + tensor) * WORD, WORD);
    return offset;
}

bool tflite_appended_files(Arena *arena, const Model *model, Zip *zip) {
    const ModelDetails *details = model->file_details;
    *zip = (Zip){0};
    return !details || !zip_is_present(details->file) || zip_read(arena, details->file, zip) ||
           FAIL_IN("the model's appended files");
}

int tflite_needed_release(const Model *model) {
    int needed = 0;
    for (size_t g = 0; g < model->graph_count; g++) {
        for (size_t i = 0; i < model->graphs[g]->operator_count; i++) {
            const Operator *op = model->graphs[g]->operators[i];
            int release = tflite_first_release(op->code, op->version);
            needed = MAX(needed, release);
        }
    }
    return needed;
}

static bool state_runtime_version(Model *model) {
    int release = tflite_needed_release(model);
    if (!release) return true;
    uint8_t *padded;
    TRY(DUPLICATE(model->arena, padded, release_text(release).text, RUNTIME_VERSION_SIZE));
    return APPEND(model->arena, model->metadata, model->metadata_count,
                  (Metadata){RUNTIME_VERSION, {padded, RUNTIME_VERSION_SIZE}});
}

ReleaseText release_text(int release) {
    ReleaseText result = {0};
    (void)snprintf(result.text, sizeof result.text, "%d.%d.%d", release / 10000,
                   release / 100 % 100, release % 100);
    return result;
}

static bool is_stale(const char *name) {
    static const char *const names[] = {RUNTIME_VERSION, MEMORY_PLAN, "CONVERSION_METADATA",
                                        "reduced_precision_support", "model_control_dependencies"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(name, names[i])) return true;
    return false;
}

bool tflite_refresh_metadata(Model *model) {
    size_t kept = 0;
    for (size_t i = 0; i < model->metadata_count; i++)
        if (!is_stale(model->metadata[i].name)) model->metadata[kept++] = model->metadata[i];
    model->metadata_count = kept;
    return refresh_description(model) && state_runtime_version(model);
}
