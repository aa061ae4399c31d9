// Frees the code that XLA has compiled, before the process runs out of memory maps. XLA compiles
// each new shape, keeps all of that code, and aborts the process at vm.max_map_count.
#pragma once

#include <atomic>

#include "core/scheduling/gate.h"
#include "core/session/session.h"

namespace gateway {

// Stands for the compiled code of one session, which must outlive it. It is thread-safe. The limit
// belongs to the process, so all models free their code when it comes near. They compile the shapes
// that are still in use again.
class XlaCode {
 public:
  XlaCode(const Session& session, Action free_code);
  ~XlaCode();
  XlaCode(const XlaCode&) = delete;
  XlaCode& operator=(const XlaCode&) = delete;

  // Goes around each run that may compile, outside its Visit. No code is freed meanwhile.
  class Use {
   public:
    Use(XlaCode& code, const RunTerms& terms) : pass_(code.enter(terms)) {}
    ~Use();

   private:
    Gate::Pass pass_;
    const Clock::time_point start_ = Clock::now();
  };

 private:
  Gate::Pass enter(const RunTerms& terms);
  static void free_all_if_due(Clock::duration run_time);
  bool free_within(Clock::duration patience);

  const Session& session_;
  const Action free_code_;
  Gate gate_;
  std::atomic<bool> is_due_{false};
};

}  // namespace gateway
