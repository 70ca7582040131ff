/* Samples: the inputs that a model is calibrated, run or compared on.
 *
 * A TareSamples only describes where they are. The function that is given it fits them to its
 * model, and reports what does not fit. Any number of threads may use one at once, as long as none
 * is changing it. */
#ifndef TARE_SAMPLES_H
#define TARE_SAMPLES_H

#include "tare/base.h"

typedef struct TareSamples TareSamples;

/* The first five are Pillow's filters of those names. */
typedef enum {
    TARE_RESIZE_BILINEAR,
    TARE_RESIZE_BICUBIC,
    TARE_RESIZE_LANCZOS,
    TARE_RESIZE_BOX,
    TARE_RESIZE_NEAREST,
    TARE_RESIZE_TENSORFLOW, /* tf.image.resize's default: bilinear, without antialiasing */
} TareResize;

typedef enum { TARE_COLORS_RGB, TARE_COLORS_BGR } TareColors;

typedef enum {
    TARE_LAYOUT_MODEL,
    TARE_LAYOUT_CHANNELS_FIRST,
    TARE_LAYOUT_CHANNELS_LAST,
} TareLayout;

typedef enum { TARE_DECIMAL_AUTO, TARE_DECIMAL_POINT, TARE_DECIMAL_COMMA } TareDecimal;

/* All zeros is the default. Strings are copied. */
typedef struct {
    /* What pixels of 0 to 255 become: "LOW:HIGH", "imagenet", "MEANS/DEVIATIONS" such as
     * "104,117,123/1", or "model" for what the model's metadata states. NULL means "model" for
     * image files and for uint8 arrays that are not of the input's own type, and leaves other
     * arrays as they are. */
    const char *normalize;
    TareResize resize;
    /* Keeps this share, up to 1, of the largest central part of an image file that has the input's
     * proportions. 0 stretches the whole image. */
    float crop;
    TareColors colors; /* the order in which the model takes the colours of image files */
    TareLayout layout; /* of arrays, which are transposed if the model's differs */

    const char *array;      /* which of several arrays a one-input model takes */
    const char *labels;     /* a .npy, CSV or text file of class numbers */
    const char *label_name; /* the array or column that holds the labels */
    const char *bin_type;   /* of the values in .bin files, as tare_type_name gives it */
    TareDecimal decimal;    /* the decimal mark of CSV files */
} TareSampleOptions;

/* Values in the machine's byte order. */
typedef struct {
    const char *name; /* an input's, or "labels"; NULL for the input at this array's position */
    TareType type;
    int rank;
    const size_t *shape;
    const ptrdiff_t *strides; /* in bytes; NULL for C order */
    const void *data;
} TareArray;

/* A .npy, .npz, CSV, TSV, .bin, JPEG or PNG file, or a folder of them. If a model has several
 * signatures, a subfolder that is named after one holds its samples. Here and below, `options` may
 * be NULL. */
TARE_API TareStatus tare_samples_from_path(const char *path, const TareSampleOptions *options,
                                           TareSamples **samples);

/* One array for each input, with samples along axis 0. Their data is borrowed, and must outlive the
 * result. */
TARE_API TareStatus tare_samples_from_arrays(const TareArray *arrays, size_t count,
                                             const TareSampleOptions *options,
                                             TareSamples **samples);

/* An empty set, to be filled by tare_samples_append. */
TARE_API TareStatus tare_samples_create(const TareSampleOptions *options, TareSamples **samples);

/* Copies one sample, or one batch, to a temporary file. Every call gives the same names, types and
 * shapes, though batches may differ in length. A failed call adds nothing.
 *
 * With a `signature`, the sample is for that one alone, and need only agree with its others. NULL
 * serves every signature that has no samples of its own. */
TARE_API TareStatus tare_samples_append(TareSamples *samples, const char *signature,
                                        const TareArray *arrays, size_t count);

/* A class number, or a one-hot row, for each sample, in place of any other labels. The data is
 * borrowed, and must outlive the samples. */
TARE_API TareStatus tare_samples_set_labels(TareSamples *samples, const TareArray *labels);

TARE_API void tare_samples_free(TareSamples *samples);

#endif
