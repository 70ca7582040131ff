/* .tflite files to models and back. */
#ifndef TFLITE_TFLITE_H
#define TFLITE_TFLITE_H

#include "base/zip.h"
#include "graph/graph.h"

/* Checks every offset, index and size. In the model every name is a string, a dense constant's
 * data fills its shape, a tensor has at most one producer, which runs before its consumers, and
 * per-channel parameters match their axis. It points into `file`, which must outlive it. */
bool tflite_read(Arena *arena, Bytes file, Model **model) MUST_CHECK;

/* Ways of storing a tensor that the reader accepts and some runtime does not. */
typedef struct {
    bool data_follows_flatbuffer;
    bool misstates_axis;
    bool lacks_zero_points; /* it has fewer than scales */
} TensorQuirks;
TensorQuirks tflite_quirks(const Tensor *tensor);

/* Where the model's own memory plan puts a tensor in TFLite Micro's arena, or -1. Tensors are
 * numbered through all graphs. */
int32_t tflite_planned_offset(const Model *model, size_t tensor);

/* The archive of label files that follows the model. Its `file` is empty if there is none. */
bool tflite_appended_files(Arena *arena, const Model *model, Zip *zip) MUST_CHECK;

/* The file's list of operator codes, used or not, as operators without operands. */
bool tflite_listed_operators(Arena *arena, const Model *model, Operator **operators,
                             size_t *count) MUST_CHECK;

/* Operators are written with the versions that they hold. The file shares nothing with the model.
 */
bool tflite_write(Arena *arena, const Model *model, Bytes *file) MUST_CHECK;

/* The same, but the constants follow the flatbuffer if it would otherwise exceed `limit` bytes.
 * tflite_write's limit is the format's, 2 GB, because TFLite Micro cannot read them there. */
bool tflite_write_within(Arena *arena, const Model *model, size_t limit, Bytes *file) MUST_CHECK;

/* The first release of the runtime with this version of an operator, as 21500 for 2.15.0; or 0. */
int tflite_first_release(OpCode code, int version);

/* The latest of those among the model's operators. */
int tflite_needed_release(const Model *model);

typedef struct {
    char text[16];
} ReleaseText;
ReleaseText release_text(int release);

/* Call once after changing a model's tensors or operators, before writing it: drops the metadata
 * that the change has made stale, and keeps the rest true. */
bool tflite_refresh_metadata(Model *model) MUST_CHECK;

/* (pixel - mean) / deviation for pixels of 0 to 255. */
typedef struct {
    size_t count; /* 0 when the model states none, else 1 or one for each colour */
    float means[4], deviations[4];
} Normalization;

/* What the model's metadata says about one input of its main graph. */
bool tflite_input_normalization(const Model *model, size_t input,
                                Normalization *normalization) MUST_CHECK;

#endif
