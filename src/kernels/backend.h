/* The instruction sets that kernels are built for, and the choice among them at run time.
 *
 * Each file in kernels/wide/ is compiled once for each vector width, and each in kernels/dot/ once
 * for each kind of integer dot product. It defines one table of functions, named with
 * KERNEL_TABLE; its header declares every copy, and callers pick one with WIDE_KERNELS or
 * DOT_KERNELS. */
#ifndef KERNELS_BACKEND_H
#define KERNELS_BACKEND_H

#include "base/error.h"

#if defined(__x86_64__)
#define FOR_EACH_WIDE(X, table) X(table, portable) X(table, avx2) X(table, avx512)
#define FOR_EACH_DOT(X, table)                                                                     \
    X(table, portable) X(table, avx2) X(table, avxvnni) X(table, avx512vnni)
#elif defined(__aarch64__)
#define FOR_EACH_WIDE(X, table) X(table, portable) X(table, neon)
#define FOR_EACH_DOT(X, table) X(table, portable) X(table, neon) X(table, neondot)
#else
#define FOR_EACH_WIDE(X, table) X(table, portable)
#define FOR_EACH_DOT(X, table) X(table, portable)
#endif

#define BUILD_ENUMERATOR(prefix, build) prefix##_##build,
typedef enum { FOR_EACH_WIDE(BUILD_ENUMERATOR, WIDE) } WideBuild;
typedef enum { FOR_EACH_DOT(BUILD_ENUMERATOR, DOT) } DotBuild;

typedef struct {
    const char *name;
    WideBuild wide;
    DotBuild dot;
} Backend;

/* The fastest that this CPU runs, or the one that the environment variable TARE_BACKEND names. */
bool backend_choose(const Backend **backend) MUST_CHECK;

#define TABLE_DECLARATOR(table, build) table##_##build,
#define TABLE_ADDRESS(table, build) &table##_##build,
#define DECLARE_WIDE_KERNELS(Type, table)                                                          \
    extern const Type FOR_EACH_WIDE(TABLE_DECLARATOR, table) table##_portable
#define DECLARE_DOT_KERNELS(Type, table)                                                           \
    extern const Type FOR_EACH_DOT(TABLE_DECLARATOR, table) table##_portable

#define PICK_TABLE(FOR_EACH, table, index)                                                         \
    ((__typeof__(&table##_portable)[]){FOR_EACH(TABLE_ADDRESS, table)}[index])
#define WIDE_KERNELS(table, backend) PICK_TABLE(FOR_EACH_WIDE, table, (backend)->wide)
#define DOT_KERNELS(table, backend) PICK_TABLE(FOR_EACH_DOT, table, (backend)->dot)

/* The build defines KERNEL_BUILD for each copy. */
#define JOIN_NAMES(table, build) table##_##build
#define EXPAND_AND_JOIN(table, build) JOIN_NAMES(table, build)
#define KERNEL_TABLE(table) EXPAND_AND_JOIN(table, KERNEL_BUILD)

/* A kernel may read, but never write, this many bytes past the end of an activation. */
enum { KERNEL_OVERREAD = 128 };

#endif
