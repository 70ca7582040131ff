/* The public engine on the demo model. `make test` runs this under ThreadSanitizer too. */
#include "unit.h"

#include "base/noise.h"
#include "tare/tare.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum { PIXELS = 28 * 28, CLASSES = 10, IMAGES = 12, WORKERS = 4 };

static TareModel *load_demo(void) {
    TareModel *model = NULL;
    assert_int_equal(tare_model_load(DEMO_FOLDER "/fashion.tflite", &model), TARE_OK);
    return model;
}

static TareEngine *create_engine(const TareEngineOptions *options) {
    TareModel *model = load_demo();
    TareEngine *engine = NULL;
    assert_int_equal(tare_engine_create(model, options, &engine), TARE_OK);
    tare_model_free(model);
    return engine;
}

static bool classify(TareEngine *engine, size_t first_image, float *scores) {
    const TareTensor *input = tare_engine_input(engine, 0), *output = tare_engine_output(engine, 0);
    float *pixels = input->data;
    for (size_t i = 0; i < input->size / sizeof *pixels; i++)
        pixels[i] = (float)(noise_bits(first_image * PIXELS + i) & 255) / 255;
    if (tare_engine_run(engine) != TARE_OK) return false;
    memcpy(scores, output->data, output->size);
    return true;
}

TEST(tensors_are_described) {
    TareEngine *engine = create_engine(
        &(TareEngineOptions){.tensors = (const char *[]){"*/pool*/Mean"}, .tensor_count = 1});
    const TareTensor *tensor = NULL;
    assert_int_equal(tare_engine_find_input(engine, "image", &tensor), TARE_OK);
    assert_true(tensor->type == TARE_FLOAT32 && tensor->scale == 0 && tensor->dynamic_axes == 1);
    assert_memory_equal(tensor->shape, ((int32_t[]){1, 28, 28, 1}), 4 * sizeof(int32_t));
    assert_int_equal(tare_engine_find_output(engine, "probabilities", &tensor), TARE_OK);
    assert_int_equal(tensor->size, CLASSES * sizeof(float));
    assert_int_equal(tare_engine_output(engine, 1)->shape[1], 96);
    assert_null(tare_engine_output(engine, 2));
    assert_null(tare_engine_notice(engine));
    assert_int_equal(tare_engine_find_input(engine, "picture", &tensor), TARE_INVALID);
    assert_string_equal(tare_error_message(),
                        "the model has no input \"picture\"; it has \"image\"");
    tare_engine_free(engine);
}

TEST(a_resized_batch_equals_its_samples) {
    TareInputShape batch = {"image", 4, {IMAGES, 28, 28, 1}};
    TareEngine *many = create_engine(&(TareEngineOptions){.shapes = &batch, .shape_count = 1});
    TareEngine *one = create_engine(NULL);
    float together[IMAGES * CLASSES] = {0}, alone[CLASSES] = {0};
    assert_true(classify(many, 0, together));
    for (size_t image = 0; image < IMAGES; image++) {
        assert_true(classify(one, image, alone));
        for (size_t i = 0; i < CLASSES; i++)
            assert_float_equal(together[image * CLASSES + i], alone[i], 1e-5);
    }
    tare_engine_free(many);
    tare_engine_free(one);
}

TEST(bad_options_are_refused) {
    const TareEngineOptions refused[] = {
        {.shapes = &(TareInputShape){NULL, 4, {1, 32, 32, 1}}, .shape_count = 1},
        {.shapes = &(TareInputShape){NULL, 4, {-1, 28, 28, 1}}, .shape_count = 1},
        {.shapes = &(TareInputShape){NULL, 99}, .shape_count = 1},
        {.signature = "train"},
        {.tensors = (const char *[]){"nothing*"}, .tensor_count = 1},
        {.threads = -1},
    };
    TareModel *model = load_demo();
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++) {
        TareEngine *engine = NULL;
        assert_int_equal(tare_engine_create(model, &refused[i], &engine), TARE_INVALID);
        assert_null(engine);
    }
    tare_model_free(model);
}

typedef struct {
    const TareModel *model;
    const TareEngine *source; /* NULL to start from the model */
    float scores[IMAGES * CLASSES];
    bool succeeded;
} Worker;

static void *work(void *context) {
    Worker *worker = context;
    TareEngine *engine = NULL;
    TareStatus status = worker->source ? tare_engine_clone(worker->source, 2, &engine)
                                       : tare_engine_create(worker->model, NULL, &engine);
    worker->succeeded = status == TARE_OK;
    for (size_t image = 0; worker->succeeded && image < IMAGES; image++)
        worker->succeeded = classify(engine, image, worker->scores + image * CLASSES);
    tare_engine_free(engine);
    return NULL;
}

static void assert_threads_agree(const TareModel *model) {
    TareEngine *source = NULL, *survivor = NULL;
    assert_int_equal(tare_engine_create(model, &(TareEngineOptions){.threads = 1}, &source),
                     TARE_OK);
    Worker workers[WORKERS];
    pthread_t threads[WORKERS];
    for (size_t i = 0; i < WORKERS; i++) {
        workers[i] = (Worker){model, i % 2 ? source : NULL};
        assert_int_equal(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
    }
    float scores[IMAGES * CLASSES], again[CLASSES];
    for (size_t image = 0; image < IMAGES; image++)
        assert_true(classify(source, image, scores + image * CLASSES));
    for (size_t i = 0; i < WORKERS; i++) {
        assert_int_equal(pthread_join(threads[i], NULL), 0);
        assert_true(workers[i].succeeded);
        assert_memory_equal(workers[i].scores, scores, sizeof scores);
    }
    assert_int_equal(tare_engine_clone(source, 1, &survivor), TARE_OK);
    tare_engine_free(source);
    assert_true(classify(survivor, 0, again));
    assert_memory_equal(again, scores, sizeof again);
    tare_engine_free(survivor);
}

TEST(threads_share_a_float_model) {
    TareModel *model = load_demo();
    assert_threads_agree(model);
    tare_model_free(model);
}

static TareModel *quantize_demo(void) {
    TareModel *model = load_demo(), *quantized = NULL;
    TareSamples *samples = NULL;
    assert_int_equal(tare_samples_from_path(DEMO_FOLDER "/calibration.npz", NULL, &samples),
                     TARE_OK);
    assert_int_equal(tare_quantize(model, samples, NULL, NULL, &quantized, NULL), TARE_OK);
    tare_samples_free(samples);
    tare_model_free(model);
    return quantized;
}

TEST(threads_share_an_integer_model) {
    TareModel *model = quantize_demo();
    assert_threads_agree(model);
    tare_model_free(model);
}

/* Every sanitizer defines this. */
int install_allocation_hooks(
    void (*allocated)(const volatile void *, size_t),
    void (*freed)(const volatile void *)) __asm__("__sanitizer_install_malloc_and_free_hooks")
    __attribute__((weak));

static atomic_size_t allocations;

static void count_allocation(const volatile void *memory __attribute__((unused)),
                             size_t size __attribute__((unused))) {
    allocations++;
}

static void ignore_release(const volatile void *memory __attribute__((unused))) {}

TEST(an_inference_allocates_nothing) {
    if (!install_allocation_hooks) {
        skip();
        return;
    }
    TareModel *models[] = {load_demo(), quantize_demo()};
    assert_true(install_allocation_hooks(count_allocation, ignore_release));
    for (size_t i = 0; i < 2; i++) {
        TareEngine *engine = NULL;
        allocations = 0;
        assert_int_equal(tare_engine_create(models[i], &(TareEngineOptions){.threads = 1}, &engine),
                         TARE_OK);
        assert_true(allocations > 0);
        allocations = 0;
        assert_int_equal(tare_engine_run(engine), TARE_OK);
        assert_int_equal(allocations, 0);
        tare_engine_free(engine);
        tare_model_free(models[i]);
    }
}

static void assert_run_gives(const TareModel *model, TareSamples *samples, const float *scores) {
    TareOutputs *outputs = NULL;
    size_t count = 0;
    assert_int_equal(tare_run(model, samples, NULL, &outputs), TARE_OK);
    const TareArray *array = tare_outputs_arrays(outputs, &count);
    assert_true(count == 1 && array->rank == 2 && array->shape[0] == IMAGES);
    assert_memory_equal(array->data, scores, sizeof(float[IMAGES][CLASSES]));
    tare_outputs_free(outputs);
    tare_samples_free(samples);
}

TEST(a_run_on_arrays_equals_the_engine) {
    static float pixels[IMAGES][PIXELS], scores[IMAGES][CLASSES];
    TareEngine *engine = create_engine(NULL);
    TareSamples *borrowed = NULL, *appended = NULL;
    assert_int_equal(tare_samples_create(NULL, &appended), TARE_OK);
    for (size_t image = 0; image < IMAGES; image++) {
        assert_true(classify(engine, image, scores[image]));
        memcpy(pixels[image], tare_engine_input(engine, 0)->data, sizeof *pixels);
        TareArray one = {NULL, TARE_FLOAT32, 2, (size_t[]){28, 28}, .data = pixels[image]};
        assert_int_equal(tare_samples_append(appended, NULL, &one, 1), TARE_OK);
    }
    TareArray all = {"image", TARE_FLOAT32, 4, (size_t[]){IMAGES, 28, 28, 1}, .data = pixels};
    assert_int_equal(tare_samples_from_arrays(&all, 1, NULL, &borrowed), TARE_OK);
    TareModel *model = load_demo();
    assert_run_gives(model, borrowed, *scores);
    assert_run_gives(model, appended, *scores);
    tare_model_free(model);
    tare_engine_free(engine);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tensors_are_described),
        cmocka_unit_test(a_resized_batch_equals_its_samples),
        cmocka_unit_test(bad_options_are_refused),
        cmocka_unit_test(threads_share_a_float_model),
        cmocka_unit_test(threads_share_an_integer_model),
        cmocka_unit_test(an_inference_allocates_nothing),
        cmocka_unit_test(a_run_on_arrays_equals_the_engine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
