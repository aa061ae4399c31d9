#include "core/util/redirect.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <span>

namespace gateway {
namespace {

Elf64_Addr page_of(Elf64_Addr address) {
  return address - address % static_cast<Elf64_Addr>(getpagesize());
}

// Says whether the loader has write-protected the address, as it does a table linked with "-z now".
bool is_protected(Elf64_Addr address) {
  const auto covers = [](dl_phdr_info* library, size_t, void* wanted) -> int {
    const Elf64_Addr page = *static_cast<Elf64_Addr*>(wanted);
    return std::ranges::any_of(std::span(library->dlpi_phdr, library->dlpi_phnum), [&](auto& each) {
      const Elf64_Addr start = library->dlpi_addr + each.p_vaddr;
      return each.p_type == PT_GNU_RELRO && page_of(start) <= page &&
             page < page_of(start + each.p_memsz);
    });
  };
  Elf64_Addr page = page_of(address);
  return dl_iterate_phdr(covers, &page) != 0;
}

void overwrite(Elf64_Addr address, void* value) {
  const bool was_protected = is_protected(address);
  void* page = reinterpret_cast<void*>(page_of(address));
  if (was_protected && mprotect(page, 1, PROT_READ | PROT_WRITE) != 0) return;
  std::atomic_ref(*reinterpret_cast<void**>(address)) = value;
  if (was_protected) mprotect(page, 1, PROT_READ);
}

}  // namespace

void redirect_calls(void* library, const void* function, void* replacement) {
  link_map* map = nullptr;
  if (dlinfo(library, RTLD_DI_LINKMAP, &map) != 0) return;
  // glibc has made the addresses in the dynamic section absolute.
  const auto entry = [&](Elf64_Sxword tag) -> Elf64_Xword {
    for (const Elf64_Dyn* each = map->l_ld; each->d_tag != DT_NULL; ++each) {
      if (each->d_tag == tag) return each->d_un.d_val;
    }
    return 0;
  };
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(entry(DT_SYMTAB));
  const std::span slots(reinterpret_cast<const Elf64_Rela*>(entry(DT_JMPREL)),
                        entry(DT_PLTRELSZ) / sizeof(Elf64_Rela));
  const Elf64_Addr offset = reinterpret_cast<Elf64_Addr>(function) - map->l_addr;
  for (const Elf64_Rela& slot : slots) {
    if (symbols[ELF64_R_SYM(slot.r_info)].st_value != offset) continue;
    return overwrite(map->l_addr + slot.r_offset, replacement);
  }
}

}  // namespace gateway
