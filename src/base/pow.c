#include "base/pow.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef double power(double x, double y);

double pow(double x, double y)
{
    static power *_Atomic usual;
    if (y == 2)
        return x * x;
    if (!usual)
        usual = (power *)dlsym(dlopen(LIBM_SO, RTLD_LAZY), "pow");
    return usual(x, y);
}

/* NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as integers */
static Elf64_Addr dynamic_entry(const struct link_map *library, Elf64_Sxword tag)
{
    const Elf64_Dyn *entry = library->l_ld;
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_un.d_ptr;
}

/* Writes our pow wherever a table of relocations has the loader write the C library's. */
static void relocate(const struct link_map *library, Elf64_Sxword table, Elf64_Sxword size)
{
    const Elf64_Sym *symbols = (const Elf64_Sym *)dynamic_entry(library, DT_SYMTAB);
    const char *names = (const char *)dynamic_entry(library, DT_STRTAB);
    const Elf64_Rela *entries = (const Elf64_Rela *)dynamic_entry(library, table);
    for (size_t i = 0; i < dynamic_entry(library, size) / sizeof *entries; i++)
        if (!strcmp(names + symbols[ELF64_R_SYM(entries[i].r_info)].st_name, "pow"))
            *(power **)(library->l_addr + entries[i].r_offset) = pow;
}

/* The loader has made some of those places read-only. It runs this for one thread at a time. */
static int redirect(struct dl_phdr_info *loaded, size_t size, void *wanted)
{
    (void)size;
    const struct link_map *library = wanted;
    if (loaded->dlpi_addr != library->l_addr)
        return 0;
    Elf64_Addr page_mask = -(Elf64_Addr)getpagesize(), start = 0, end = 0;
    for (const Elf64_Phdr *p = loaded->dlpi_phdr; p < loaded->dlpi_phdr + loaded->dlpi_phnum; p++)
        if (p->p_type == PT_GNU_RELRO) {
            start = (library->l_addr + p->p_vaddr) & page_mask;
            end = (library->l_addr + p->p_vaddr + p->p_memsz) & page_mask;
        }
    if (!mprotect((void *)start, end - start, PROT_READ | PROT_WRITE)) {
        relocate(library, DT_RELA, DT_RELASZ);
        relocate(library, DT_JMPREL, DT_PLTRELSZ);
        mprotect((void *)start, end - start, PROT_READ);
    }
    return 1;
}
/* NOLINTEND(performance-no-int-to-ptr) */

void ea_share_pow(const void *function)
{
    Dl_info about;
    void *library;
    if (dlsym(RTLD_DEFAULT, "pow") != pow && dladdr1(function, &about, &library, RTLD_DL_LINKMAP))
        dl_iterate_phdr(redirect, library);
}
