#include "core/session/scratch.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <set>

#include "core/tf/runtime.h"
#include "core/util/immortal.h"

namespace gateway {
namespace {

// Lists the folders that are still to be removed.
struct Folders {
  std::mutex mutex;
  std::multiset<std::string> paths;
};
Immortal<Folders> folders;

void remove_folder(const std::string& path) {
  std::error_code ignored;  // nobody is left to tell
  std::filesystem::remove_all(path, ignored);
}

void remove_remaining() {
  if (forked()) return;  // they are the parent's
  const std::lock_guard lock(folders.value.mutex);
  for (const std::string& path : folders.value.paths) remove_folder(path);
}

}  // namespace

Scratch::Scratch(std::string folder) : folder_(std::move(folder)) {
  if (folder_.empty()) return;
  lock_ = ::open((folder_ + "/lock").c_str(), O_RDONLY | O_CLOEXEC);
  struct flock shared{};
  shared.l_type = F_RDLCK;
  fcntl(lock_, F_OFD_SETLK, &shared);  // where that fails, nobody else can lock it to remove it
  static std::once_flag once;
  std::call_once(once, [] {
    std::atexit(remove_remaining);
    std::at_quick_exit(remove_remaining);
  });
  const std::lock_guard lock(folders.value.mutex);
  folders.value.paths.insert(folder_);
}

Scratch::~Scratch() {
  if (folder_.empty()) return;
  auto& [mutex, paths] = folders.value;
  const std::lock_guard lock(mutex);
  paths.erase(paths.find(folder_));
  ::close(lock_);  // NFS keeps a folder that has an open file
  if (!paths.contains(folder_)) remove_folder(folder_);
}

}  // namespace gateway
