/* A .tflite model. It never changes, so any number of threads may use one at once. */
#ifndef TARE_MODEL_H
#define TARE_MODEL_H

#include "tare/base.h"

typedef struct TareModel TareModel;

/* Reads the whole file, and checks every offset, index and size in it. */
TARE_API TareStatus tare_model_load(const char *path, TareModel **model);

/* The same from memory. The model keeps a copy of the bytes. */
TARE_API TareStatus tare_model_from_bytes(const void *bytes, size_t size, TareModel **model);

/* The model's file, valid until the model is freed. */
TARE_API const void *tare_model_bytes(const TareModel *model, size_t *size);

/* The file appears whole or not at all. */
TARE_API TareStatus tare_model_save(const TareModel *model, const char *path);

/* Objects that were made from the model stay valid. */
TARE_API void tare_model_free(TareModel *model);

#endif
