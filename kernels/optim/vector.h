/* This header defines the CPU's vectors of reals, and transposes rows of genes into them. */
#ifndef EA_KERNELS_VECTOR_H
#define EA_KERNELS_VECTOR_H

#include "real.h"

/* EA_EACH_PIECE(m) lists m(i) for the first float i of each 16 bytes. */
#if defined __AVX512F__
#define EA_VECTOR_BYTES 64
#define EA_EACH_PIECE(m) m(0), m(4), m(8), m(12)
#elif defined __AVX2__
#define EA_VECTOR_BYTES 32
#define EA_EACH_PIECE(m) m(0), m(4)
#else
#define EA_VECTOR_BYTES 16
#define EA_EACH_PIECE(m) m(0)
#endif

typedef real ea_vector __attribute__((vector_size(EA_VECTOR_BYTES)));

enum { EA_WIDTH = sizeof(ea_vector) / sizeof(real), EA_PIECE = 16 / sizeof(real) };

#if __GNUC__ >= 12 || defined __clang__
typedef float ea_floats __attribute__((vector_size(EA_VECTOR_BYTES)));
typedef float ea_piece __attribute__((vector_size(16), may_alias));

#define EA_OTHER (EA_VECTOR_BYTES / 4)
#define EA_LOW_32(i) i, i + EA_OTHER, i + 1, i + 1 + EA_OTHER
#define EA_HIGH_32(i) EA_LOW_32(i + 2)
#define EA_LOW_64(i) i, i + 1, i + EA_OTHER, i + 1 + EA_OTHER
#define EA_HIGH_64(i) EA_LOW_64(i + 2)
#define EA_MIX(a, b, how) __builtin_shufflevector(a, b, EA_EACH_PIECE(how))
#define EA_JOIN(a, b) __builtin_shufflevector(a, b, 0, 1, 2, 3, 4, 5, 6, 7)

/* Gathers the 16 bytes from gene j of every EA_PIECE-th row. */
EA_INLINE ea_floats ea_pieces(const real *const *rows, size_t j)
{
#define EA_PIECE_OF(k) (*(const ea_piece *)(rows[(size_t)(k)*EA_PIECE] + j))
#if EA_VECTOR_BYTES == 64
    return __builtin_shufflevector(EA_JOIN(EA_PIECE_OF(0), EA_PIECE_OF(1)),
                                   EA_JOIN(EA_PIECE_OF(2), EA_PIECE_OF(3)), 0, 1, 2, 3, 4, 5, 6, 7,
                                   8, 9, 10, 11, 12, 13, 14, 15);
#elif EA_VECTOR_BYTES == 32
    return EA_JOIN(EA_PIECE_OF(0), EA_PIECE_OF(1));
#else
    return EA_PIECE_OF(0);
#endif
}

/* Makes a vector of each of EA_PIECE genes from j on. */
EA_INLINE void ea_transpose_piece(ea_vector *to, const real *const *rows, size_t j)
{
    ea_floats a = ea_pieces(rows, j), b = ea_pieces(rows + 1, j);
#if EA_FP64
    to[0] = (ea_vector)EA_MIX(a, b, EA_LOW_64), to[1] = (ea_vector)EA_MIX(a, b, EA_HIGH_64);
#else
    ea_floats c = ea_pieces(rows + 2, j), d = ea_pieces(rows + 3, j);
    ea_floats low = EA_MIX(a, b, EA_LOW_32), other_low = EA_MIX(c, d, EA_LOW_32);
    ea_floats high = EA_MIX(a, b, EA_HIGH_32), other_high = EA_MIX(c, d, EA_HIGH_32);
    to[0] = EA_MIX(low, other_low, EA_LOW_64), to[1] = EA_MIX(low, other_low, EA_HIGH_64);
    to[2] = EA_MIX(high, other_high, EA_LOW_64), to[3] = EA_MIX(high, other_high, EA_HIGH_64);
#endif
}
#else
EA_INLINE void ea_transpose_piece(ea_vector *to, const real *const *rows, size_t j)
{
    for (int k = 0; k < EA_PIECE; k++)
        for (int lane = 0; lane < EA_WIDTH; lane++)
            to[k][lane] = rows[lane][j + k];
}
#endif

/* Makes a vector of each gene, padding included. If rows are too few, the last fills the rest. */
static inline void ea_transpose(ea_vector *restrict tile, const void *const *rows, uint32_t count,
                                size_t gene_count)
{
    const real *from[EA_WIDTH];
    for (uint32_t lane = 0; lane < EA_WIDTH; lane++)
        from[lane] = rows[count >= EA_WIDTH || lane < count ? lane : count - 1];
    size_t j = 0;
    do
        ea_transpose_piece(tile + j, from, j);
    while ((j += EA_PIECE) < gene_count);
}

#endif
