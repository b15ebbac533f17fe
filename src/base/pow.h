/* LuaJIT's compiler makes x ^ 2 a product, while its interpreter calls pow, which rounds about one
 * square in a thousand the other way. When code is compiled varies from run to run, so a seed would
 * not repeat a search. The engine therefore has a pow of its own, which multiplies too. */
#ifndef EA_BASE_POW_H
#define EA_BASE_POW_H

/* Makes the shared library that holds this function call our pow. The program needs no help, as its
 * pow takes the C library's place. But libgpuea.so must leave a host's pow as it is. */
void ea_share_pow(const void *function);

#endif
