#include "core/util/redirect.h"

#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <span>

namespace gateway {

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
  // A library that is linked with "-z now" has its table write-protected.
  if ((entry(DT_FLAGS) & DF_BIND_NOW) != 0 || (entry(DT_FLAGS_1) & DF_1_NOW) != 0) return;
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(entry(DT_SYMTAB));
  const std::span slots(reinterpret_cast<const Elf64_Rela*>(entry(DT_JMPREL)),
                        entry(DT_PLTRELSZ) / sizeof(Elf64_Rela));
  const Elf64_Addr offset = reinterpret_cast<Elf64_Addr>(function) - map->l_addr;
  for (const Elf64_Rela& slot : slots) {
    if (symbols[ELF64_R_SYM(slot.r_info)].st_value != offset) continue;
    std::atomic_ref(*reinterpret_cast<void**>(map->l_addr + slot.r_offset)) = replacement;
    return;
  }
}

}  // namespace gateway
