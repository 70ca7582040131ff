#include "quantize/quantize.h"

#include "analysis/provenance.h"
#include "check/check.h"
#include "quantize/activations.h"
#include "quantize/calibrate/augment.h"
#include "quantize/calibrate/state.h"
#include "quantize/joins.h"
#include "quantize/learned.h"
#include "quantize/precision.h"
#include "quantize/simplify/simplify.h"
#include "quantize/variables.h"
#include "quantize/weights_only.h"
#include "tflite/tflite.h"

typedef struct {
    const Request *request;
    TareRecipe recipe;
    Job job;
    Arena *arena, *account_arena;
    Account *account;
    Model *source; /* with its variables lifted */
    LiftedVariables variables;
    Model *simplified;
    Model *model;       /* as far as it has come; NULL when fast effort was not enough */
    const Feed **feeds; /* by entry */
} Work;

/* An entry is a graph that applications call: each signature's, or else the first. */
static size_t entry_count(const Model *model) {
    return MAX(model->signature_count, 1);
}

static Graph *entry_graph(const Model *model, size_t entry) {
    return model->signature_count ? model->signatures[entry].graph : model->graphs[0];
}

static bool repeats_earlier_entry(const Model *model, size_t entry) {
    for (size_t earlier = 0; earlier < entry; earlier++)
        if (entry_graph(model, earlier) == entry_graph(model, entry)) return true;
    return false;
}

static bool require_float_model(const Model *model) {
    for (size_t g = 0; g < model->graph_count; g++) {
        for (size_t i = 0; i < model->graphs[g]->operator_count; i++) {
            const Operator *op = model->graphs[g]->operators[i];
            const Target *compiler = compiled_for(op);
            REQUIRE(
                !compiler,
                "the model is already compiled for %s; quantize the float model that it came from",
                compiler->title);
            const Tensor *output = op->outputs.count ? op->outputs.items[0] : NULL;
            REQUIRE(!output || !output->quantization.count || !type_is_code(output->type) ||
                        op->code == OP_QUANTIZE || op->code == OP_DENSIFY,
                    "the model is already quantized (%s makes %s); `tare check` and `tare compare` "
                    "examine "
                    "it as it is",
                    operator_name(op), tare_type_name(output->type));
        }
    }
    return true;
}

static bool require_names_match(const TareRecipe *recipe, const Model *model) {
    for (size_t i = 0; i < recipe->range_count; i++) {
        bool found = false;
        for (size_t entry = 0; entry < entry_count(model); entry++)
            found |= find_named_tensor(entry_graph(model, entry), recipe->ranges[i].name) != NULL;
        REQUIRE(found, "--range: the model has no tensor \"%s\"; `tare inspect` lists them",
                recipe->ranges[i].name);
    }
    return require_keeps_match(recipe, model);
}

/* Dynamic inputs take the samples' sizes, which the written model then has as its first ones. */
static bool open_feeds(Work *work) {
    const Model *source = work->source;
    TRY(ALLOCATE(work->arena, work->feeds, entry_count(source)));
    for (size_t entry = 0; work->request->samples && entry < entry_count(source); entry++) {
        const Graph *graph = entry_graph(source, entry);
        bool *is_state;
        Feed *feed;
        TareRecipe recipe = work->recipe;
        TRY(drop_others_states(work->arena, graph, &recipe));
        TRY(find_state_inputs(work->arena, &recipe, graph, &is_state));
        TRY(feed_open_with(work->arena, work->request->samples, graph, &work->job, is_state,
                           &feed));
        work->feeds[entry] = feed;
        for (size_t i = 0; i < graph->inputs.count; i++)
            entry_graph(work->model, entry)->inputs.items[i]->shape = *feed_shape(feed, i);
    }
    return true;
}

static bool require_image_input(const Work *work) {
    for (size_t entry = 0; entry < entry_count(work->source); entry++)
        if (has_image_input(entry_graph(work->source, entry), work->feeds[entry])) return true;
    return FAIL(TARE_INVALID, "--augment varies images, but no input of the model is one");
}

static bool split_outputs(Model *model) {
    bool has_split = false;
    for (size_t entry = 0; entry < entry_count(model); entry++)
        if (!repeats_earlier_entry(model, entry))
            TRY(split_joined_outputs(entry_graph(model, entry), &has_split));
    REQUIRE(has_split, "--split-outputs: no output of the model is a concatenation");
    return true;
}

static bool quantize_entry(Work *work, size_t entry) {
    const Backend *backend;
    TRY(backend_choose(&backend));
    /* At default effort, a thread holds a sample's activations and their gradients. */
    size_t bytes = graph_activation_bytes(entry_graph(work->model, entry));
    Job job = work->job;
    if (work->feeds[entry])
        TRY(job_fit_memory(work->arena, &job, work->recipe.is_fast ? bytes : 2 * bytes));
    TareRecipe recipe = work->recipe;
    TRY(drop_others_states(work->arena, entry_graph(work->model, entry), &recipe));
    Subject subject = {&recipe, &job, WIDE_KERNELS(statistics_kernels, backend),
                       entry_graph(work->model, entry), .feed = work->feeds[entry]};
    GraphAccount account = {0};
    if (work->model->signature_count)
        TRY(account.signature =
                arena_format(work->account_arena, "%s", work->model->signatures[entry].key));
    if (recipe_quantizes_activations(&work->recipe)) {
        TRY(quantize_activations(work->arena, &subject, work->account_arena, &account,
                                 &work->model));
    } else {
        subject.graph = entry_graph(work->simplified, entry);
        TRY(prove_weights_only(&subject, work->model, work->account_arena, &account));
    }
    return APPEND(work->account_arena, work->account->graphs, work->account->graph_count, account);
}

static bool quantize_entries(Work *work) {
    const TareRecipe *recipe = &work->recipe;
    *work->account = (Account){scheme_name(recipe->scheme), recipe->target->name,
                               recipe->input_type, recipe->output_type, recipe->is_fast};
    TRY(model_clone(work->arena, work->source, &work->model) && open_feeds(work));
    TRY(unify_learned_ranges(work->model));
    SimplifyOptions options = {.target = recipe->target,
                               .in_int16 = recipe->scheme == SCHEME_16X8,
                               .without_float = recipe->io != TARE_FLOAT32,
                               .weights_only = !recipe_quantizes_activations(recipe)};
    TRY(simplify_model(work->model, &options));
    /* Training has fitted the weights to the ranges, and the passes would undo that. */
    if (has_learned_ranges(work->model->graphs[0]))
        work->recipe.dropped_passes = (1U << PASS_COUNT) - 1;
    TRY(require_names_match(recipe, work->model));
    if (recipe->augments && work->request->samples) TRY(require_image_input(work));
    if (recipe->splits_outputs && recipe_quantizes_activations(recipe))
        TRY(split_outputs(work->model));
    work->simplified = work->model;
    if (!recipe_quantizes_activations(recipe))
        TRY(model_clone(work->arena, work->simplified, &work->model) &&
            quantize_weights_only(recipe, work->model));
    for (size_t entry = 0; work->model && entry < entry_count(work->model); entry++)
        if (!repeats_earlier_entry(work->model, entry)) TRY(quantize_entry(work, entry));
    return true;
}

/* What only slows an accelerator down is the model's doing, and no reason to withhold the file. */
static bool check_result(const Work *work, Bytes file) {
    Findings findings;
    Model *written; /* which stores its tensors anew, whatever the source did */
    TRY(tflite_read(work->arena, file, &written));
    TRY(check_model(work->arena, written, work->recipe.target, &findings));
    for (size_t i = 0; i < findings.error_count; i++) {
        const Finding *finding = &findings.items[i];
        const char *where = finding->op ? operator_name(finding->op) : "the model";
        if (finding->effect != EFFECT_LEAVES_ACCELERATOR)
            return FAIL(TARE_REFUSED, "%s would not run rightly on %s: %s (%s). %s", where,
                        work->recipe.target->title, finding->message, finding->rule,
                        finding->remedy);
        if (i > 0 && findings.items[i - 1].effect == finding->effect) continue;
        job_warn(&work->job,
                 "%s will leave %s: %s; `tare check --target %s` lists all %zu such findings",
                 where, work->recipe.target->title, finding->message, work->recipe.target->name,
                 findings.error_count);
    }
    return true;
}

static bool prepare_source(Arena *arena, Work *work) {
    TareRecipe *recipe = &work->recipe;
    TRY(model_clone(arena, work->request->source, &work->source));
    if (recipe->io == UNSTATED_TYPE && recipe->output_type == UNSTATED_TYPE &&
        ends_in_detection(work->source->graphs[0]))
        recipe->output_type = TARE_FLOAT32;
    TRY(require_shrinkable(recipe, work->source));
    TRY(recipe_resolve(recipe) && fold_fixed_variables(work->source));
    return !work->request->samples || !recipe_quantizes_activations(recipe) ||
           lift_variables(work->source, recipe, &work->variables);
}

bool quantize_model(const Request *request, Arena *file_arena, Bytes *file, Arena *account_arena,
                    Account *account) {
    SCOPED_ARENA(scratch);
    Work work = {request, *request->recipe, {.monitor = request->monitor},
                 NULL,    account_arena,    account};
    TRY(require_float_model(request->source) && prepare_source(&scratch, &work));
    TRY(pool_create(&scratch, work.recipe.threads, &work.job.pool) &&
        (work.arena = arena_child(&scratch)));
    TRY(quantize_entries(&work));
    if (!work.model) {
        arena_free(work.arena);
        work.recipe.is_fast = false;
        TRY(quantize_entries(&work));
    }
    TRY(restore_variables(work.model, &work.variables));
    bool is_thorough = !work.recipe.is_fast && !work.recipe.dropped_passes &&
                       !work.recipe.per_tensor_weights &&
                       work.recipe.calibration == CALIBRATION_AUTO;
    TRY(provenance_write(work.model, (Provenance){work.recipe.target, is_thorough}));
    return tflite_refresh_metadata(work.model) && tflite_write(file_arena, work.model, file) &&
           check_result(&work, *file);
}
