/* Inference: float, or integer and byte for byte what TFLite Micro's reference kernels give.
 *
 *     TareEngine *engine;
 *     if (tare_engine_create(model, NULL, &engine) != TARE_OK) return report(tare_error_message());
 *     memcpy(tare_engine_input(engine, 0)->data, image, tare_engine_input(engine, 0)->size);
 *     if (tare_engine_run(engine) == TARE_OK) use(tare_engine_output(engine, 0)->data);
 *     tare_engine_free(engine);
 *
 * One thread uses an engine at a time. To run a model on many threads, give each a clone. */
#ifndef TARE_ENGINE_H
#define TARE_ENGINE_H

#include "tare/model.h"

typedef struct TareEngine TareEngine;

/* New sizes for the dynamic dimensions of an input. */
typedef struct {
    const char *name; /* may be NULL if the model has one input */
    int rank;
    int32_t shape[TARE_MAX_RANK];
} TareInputShape;

/* All zeros is the default. Nothing that it points to is kept. */
typedef struct {
    const char *signature; /* NULL for the main graph */
    const TareInputShape *shapes;
    size_t shape_count;
    /* Names or globs of tensors to keep. They follow the model's own outputs, in the file's order.
     */
    const char *const *tensors;
    size_t tensor_count;
    int threads;          /* 0 for one on each CPU that the process may use */
    bool single_rounding; /* as in runtimes built with TFLITE_SINGLE_ROUNDING */
} TareEngineOptions;

/* An input or output. It and its data are the engine's, and stay in place until that is freed. */
typedef struct {
    const char *name; /* the signature's, else the tensor's */
    TareType type;
    int rank;
    int32_t shape[TARE_MAX_RANK];
    unsigned dynamic_axes; /* a bit for each dimension that a TareInputShape may change */
    float scale;           /* 0 unless it is quantized with one scale */
    int32_t zero_point;
    void *data;  /* in C order. Write inputs only; they survive a run */
    size_t size; /* in bytes */
} TareTensor;

/* Packs the weights and plans the memory for fixed shapes, so other shapes take another engine.
 * `options` may be NULL, and the model may be freed at any time after. */
TARE_API TareStatus tare_engine_create(const TareModel *model, const TareEngineOptions *options,
                                       TareEngine **engine);

/* An engine that shares the packed weights, and has its own tensors, first state and threads. The
 * source may be running meanwhile, and the two may be freed in either order. */
TARE_API TareStatus tare_engine_clone(const TareEngine *source, int threads, TareEngine **engine);

TARE_API size_t tare_engine_input_count(const TareEngine *engine);
TARE_API size_t tare_engine_output_count(const TareEngine *engine);

/* NULL past the last. */
TARE_API const TareTensor *tare_engine_input(const TareEngine *engine, size_t index);
TARE_API const TareTensor *tare_engine_output(const TareEngine *engine, size_t index);

TARE_API TareStatus tare_engine_find_input(const TareEngine *engine, const char *name,
                                           const TareTensor **input);
TARE_API TareStatus tare_engine_find_output(const TareEngine *engine, const char *name,
                                            const TareTensor **output);

/* Allocates nothing. It fails only on what the values reveal, such as an index out of range, and
 * the engine stays usable. Variables carry over from one run to the next. */
TARE_API TareStatus tare_engine_run(TareEngine *engine);

/* Returns the variables to their first state. */
TARE_API void tare_engine_reset(TareEngine *engine);

/* NULL, or why TFLite Micro would have stopped in a run so far. Valid until the next call. */
TARE_API const char *tare_engine_notice(TareEngine *engine);

TARE_API void tare_engine_free(TareEngine *engine);

#endif
