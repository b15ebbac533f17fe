#include "base/memory.h"
#include "device/cuda.h"
#include "rules/index.h"

enum { THREADS = 128 };

ea_status ea_index_build_cuda(ea_cuda *cuda, const ea_index *index, ea_error *err)
{
    size_t words = (size_t)index->attribute_count * index->block_count * EA_BLOCK_WORDS;
    ea_grid grid = {.blocks = ea_ceil_div(words, THREADS), .threads = THREADS};
    return ea_cuda_launch(cuda, "build_index.cu", "build_maps", grid, index, err);
}
